import subprocess

import pytest
import typer
import yaml

from rumen.cli.main import app
from tests.support.containers import ROOT
from tests.support.programs import program


@pytest.fixture(scope="module")
def rendered():
    text = subprocess.check_output([program("kubernetes-client", "kubectl"), "kustomize", ROOT / "deploy/kubernetes"])
    return list(yaml.safe_load_all(text))


def of_kind(rendered, kind):
    return [each for each in rendered if each["kind"] == kind]


def test_every_container_runs_a_real_command_confined_and_with_its_settings(rendered):
    [cluster], [settings] = of_kind(rendered, "Cluster"), of_kind(rendered, "ConfigMap")
    commands = typer.main.get_command(app).commands
    pods = [each["spec"]["template"]["spec"] for each in of_kind(rendered, "Deployment")]
    containers = [each for pod in pods for each in pod["initContainers"] + pod["containers"]]

    assert sorted(each["args"][0] for each in containers) == ["migrate", "migrate", "serve", "worker"]
    for container in containers:
        name, *arguments = container["args"]
        commands[name].make_context(name, arguments)
        assert container["image"].startswith("rumen-streams:")
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["envFrom"][0]["configMapRef"]["name"] == settings["metadata"]["name"]
        assert container["env"][0]["valueFrom"]["secretKeyRef"]["name"] == f"{cluster['metadata']['name']}-app"
    assert not of_kind(rendered, "Secret")


def test_the_service_selects_the_api_alone(rendered):
    [service] = of_kind(rendered, "Service")
    selected = [
        each["metadata"]["name"]
        for each in of_kind(rendered, "Deployment")
        if service["spec"]["selector"].items() <= each["spec"]["template"]["metadata"]["labels"].items()
    ]
    assert selected == ["rumen-api"]
