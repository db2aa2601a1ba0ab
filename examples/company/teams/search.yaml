defaults: {team: search}
workloads:
  embed:
    replicas: 6
    max_replicas: 12
    gpu_memory: 4GB
    container: {image: "registry.example.com/search/embed:7", ports: 8080}
  rerank:
    replicas: 3
    gpu_memory: 4GB
    container: {image: "registry.example.com/search/rerank:2", ports: 8080}
