name: yaml
description: Node pools and pods for two teams, in Pulumi YAML
runtime: yaml
plugins:
  providers:
    - name: accelerators
      path: ../../.venv/bin

config:
  cluster:
    type: string
    default: projects/acme/locations/us-central1/clusters/prod

resources:
  ml:
    type: accelerators:Fleet
    properties:
      defaults: {target: gke, team: search}
      workloads:
        chat: {replicas: 14, gpuMemory: 4GB}
        embed: {replicas: 8, gpuMemory: 5GB, isolation: none}
        notebook:
          target: runpod
          team: research
          container: {image: "registry.example.com/notebook:1", ports: [8888/http]}
      teams:
        search: {maxHourlyCost: 20}
        research: {maxHourlyCost: 1}
      gke:
        cluster: ${cluster}
        zone: us-central1-a
        stableSelectors: true
      runpod: {}

outputs:
  teamCosts: ${ml.teamCosts}
  chatSelector: ${ml.outputs.gke.scheduling["chat"].nodeSelector}
