# A made-up cluster, cut down to the fields that matter. kubectl prints it in this form.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: embed, namespace: ml}
  spec:
    replicas: 3
    selector:
      matchLabels: {app: embed}
    template:
      metadata:
        labels: {app: embed}
      spec:
        nodeSelector: {cloud.google.com/gke-accelerator: nvidia-tesla-a100}
        containers:
        - name: server
          image: registry.example.com/embed:1
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {nvidia.com/gpu: "1"}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: rerank, namespace: ml}
  spec:
    replicas: 2
    selector:
      matchLabels: {app: rerank}
    template:
      metadata:
        labels: {app: rerank}
      spec:
        nodeSelector: {cloud.google.com/gke-accelerator: nvidia-tesla-a100}
        containers:
        - name: server
          image: registry.example.com/rerank:1
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {nvidia.com/gpu: "1"}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: speech, namespace: ml}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: speech}
    template:
      metadata:
        labels: {app: speech}
      spec:
        nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4}
        containers:
        - name: server
          image: registry.example.com/speech:1
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {nvidia.com/gpu: "1"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-prod-a100-1
    labels:
      cloud.google.com/gke-nodepool: a100
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
      node.kubernetes.io/instance-type: a2-highgpu-1g
      topology.kubernetes.io/zone: us-central1-a
  status:
    capacity: {nvidia.com/gpu: "1"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-prod-a100-2
    labels:
      cloud.google.com/gke-nodepool: a100
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
      node.kubernetes.io/instance-type: a2-highgpu-1g
      topology.kubernetes.io/zone: us-central1-a
  status:
    capacity: {nvidia.com/gpu: "1"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-prod-a100-3
    labels:
      cloud.google.com/gke-nodepool: a100
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
      node.kubernetes.io/instance-type: a2-highgpu-1g
      topology.kubernetes.io/zone: us-central1-a
  status:
    capacity: {nvidia.com/gpu: "1"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-prod-a100-4
    labels:
      cloud.google.com/gke-nodepool: a100
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
      node.kubernetes.io/instance-type: a2-highgpu-1g
      topology.kubernetes.io/zone: us-central1-a
  status:
    capacity: {nvidia.com/gpu: "1"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-prod-a100-5
    labels:
      cloud.google.com/gke-nodepool: a100
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
      node.kubernetes.io/instance-type: a2-highgpu-1g
      topology.kubernetes.io/zone: us-central1-a
  status:
    capacity: {nvidia.com/gpu: "1"}
- apiVersion: v1
  kind: Node
  metadata:
    name: gke-prod-l4-1
    labels:
      cloud.google.com/gke-nodepool: l4
      cloud.google.com/gke-accelerator: nvidia-l4
      node.kubernetes.io/instance-type: g2-standard-4
      topology.kubernetes.io/zone: us-central1-a
  status:
    capacity: {nvidia.com/gpu: "1"}
