apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [store.yaml, worker.yaml, api.yaml]
labels:
  - pairs: {app.kubernetes.io/name: rumen}
    includeSelectors: true
# Put settings here, in an overlay. A change restarts the pods.
configMapGenerator:
  - name: rumen-settings
    literals: [RUMEN_NAMESPACE=rumen]
patches:
  - path: pod.yaml
    target: {kind: Deployment}
