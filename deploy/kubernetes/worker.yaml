apiVersion: apps/v1
kind: Deployment
metadata:
  name: rumen-worker
spec:
  replicas: 2
  # Workers of two versions must not share a schema. Changes wait in Kafka meanwhile.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      containers:
        # No probe: a worker that is stuck exits by itself.
        - name: rumen
          args: [worker]
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 1Gi}
