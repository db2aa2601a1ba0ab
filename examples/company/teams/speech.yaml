defaults: {team: speech}
workloads:
  transcribe:
    replicas: 4
    max_replicas: 8
    gpu_memory: 4GB
    container: {image: "registry.example.com/speech/transcribe:12", ports: 8080}
