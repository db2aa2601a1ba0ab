workloads:
  notebook:
    gpu_memory: 20GB
    container: {image: "registry.example.com/notebook:1", ports: 8888/http}
runpod: {}
