# GKE machines, as of 2026-12-25.
#
# Shapes are from Google's pages on accelerator-optimized machines and GKE's autoscaler. Partition sizes are those on
# which GKE's MIG guide, its device plugin and its autoscaler agree. A price is for the whole VM on demand, and is
# nominal for a machine that is not sold so. Where `capacity` is absent, no restriction is known. Spot on
# a3-highgpu-8g and a3-megagpu-8g, and flex-start on a3-highgpu-8g, are not confirmed. A4X has no partitions here,
# because its default memory mode (CDMM) rules MIG out. Flex-start is not sold for general-purpose machines, and
# GKE's autoscaler turns it off for A3 Edge.
#
# `boot_disks` are from the table of machine families in GKE's autoscaler. `min_versions` are from GKE's GPU guide, its
# guides to A3 Ultra, A4 and A4X, and its release note of 2026-08-25 on a3-highgpu-8g. GKE creates a G4 with a part of a
# GPU from 1.34.5, but before 1.36 its Pods need a device injector and annotations that `scheduling` does not give.
g2-standard-4:
  machine_type: g2-standard-4
  vcpus: 4
  memory: 16GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 1
  boot_disks: &g2-disks [pd-balanced, pd-ssd]
  price:
    usd: 0.7068
    <<: &quoted {date: 2026-12-25, region: us-central1, basis: Google's list price as third parties quote it}
g2-standard-8:
  machine_type: g2-standard-8
  vcpus: 8
  memory: 32GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 1
  boot_disks: *g2-disks
  price: {usd: 0.8536, <<: *quoted}
g2-standard-12:
  machine_type: g2-standard-12
  vcpus: 12
  memory: 48GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 1
  boot_disks: *g2-disks
  price: {usd: 1.0004, <<: *quoted}
g2-standard-16:
  machine_type: g2-standard-16
  vcpus: 16
  memory: 64GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 1
  boot_disks: *g2-disks
  price:
    usd: 1.1472
    <<: &derived {date: 2026-12-25, region: us-central1, basis: extended linearly from quoted list prices}
g2-standard-24:
  machine_type: g2-standard-24
  vcpus: 24
  memory: 96GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 2
  boot_disks: *g2-disks
  price: {usd: 2.0008, <<: *derived}
g2-standard-32:
  machine_type: g2-standard-32
  vcpus: 32
  memory: 128GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 1
  boot_disks: *g2-disks
  price: {usd: 1.7344, <<: *derived}
g2-standard-48:
  machine_type: g2-standard-48
  vcpus: 48
  memory: 192GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 4
  boot_disks: *g2-disks
  price: {usd: 4.0017, <<: *quoted}
g2-standard-96:
  machine_type: g2-standard-96
  vcpus: 96
  memory: 384GiB
  gpu: l4
  accelerator_type: nvidia-l4
  gpu_count: 8
  boot_disks: *g2-disks
  price: {usd: 8.0033, <<: *derived}
g4-standard-6:
  machine_type: g4-standard-6
  vcpus: 6
  memory: 22GiB
  gpu: rtx-pro-6000
  accelerator_type: nvidia-rtx-pro-6000
  gpu_count: 1
  gpu_fraction: 0.125
  boot_disk: hyperdisk-balanced
  driver: latest
  boot_disks: &hyperdisk [hyperdisk-balanced]
  min_versions: &part-of-a-gpu [1.36.0]
  price: {usd: 0.6469, <<: *quoted}
g4-standard-12:
  machine_type: g4-standard-12
  vcpus: 12
  memory: 45GiB
  gpu: rtx-pro-6000
  accelerator_type: nvidia-rtx-pro-6000
  gpu_count: 1
  gpu_fraction: 0.25
  boot_disk: hyperdisk-balanced
  driver: latest
  boot_disks: *hyperdisk
  min_versions: *part-of-a-gpu
  price: {usd: 1.2938, <<: *derived}
g4-standard-24:
  machine_type: g4-standard-24
  vcpus: 24
  memory: 90GiB
  gpu: rtx-pro-6000
  accelerator_type: nvidia-rtx-pro-6000
  gpu_count: 1
  gpu_fraction: 0.5
  boot_disk: hyperdisk-balanced
  driver: latest
  boot_disks: *hyperdisk
  min_versions: *part-of-a-gpu
  price: {usd: 2.5876, <<: *derived}
g4-standard-48:
  machine_type: g4-standard-48
  vcpus: 48
  memory: 180GiB
  gpu: rtx-pro-6000
  accelerator_type: nvidia-rtx-pro-6000
  gpu_count: 1
  partitions: &rtx-pro-6000 [1g.24gb, 2g.48gb, 4g.96gb, 1g.24gb-me, 2g.48gb-me, 1g.24gb.gfx, 1g.24gb.me, 1g.24gb.me.all, 2g.48gb.gfx, 2g.48gb.me.all, 4g.96gb.gfx]
  boot_disk: hyperdisk-balanced
  driver: latest
  boot_disks: *hyperdisk
  min_versions: &g4-versions [1.34.0-gke.1662000]
  price: {usd: 4.4999, <<: *quoted}
g4-standard-96:
  machine_type: g4-standard-96
  vcpus: 96
  memory: 360GiB
  gpu: rtx-pro-6000
  accelerator_type: nvidia-rtx-pro-6000
  gpu_count: 2
  partitions: *rtx-pro-6000
  boot_disk: hyperdisk-balanced
  driver: latest
  boot_disks: *hyperdisk
  min_versions: *g4-versions
  price: {usd: 8.9999, <<: *derived}
g4-standard-192:
  machine_type: g4-standard-192
  vcpus: 192
  memory: 720GiB
  gpu: rtx-pro-6000
  accelerator_type: nvidia-rtx-pro-6000
  gpu_count: 4
  partitions: *rtx-pro-6000
  boot_disk: hyperdisk-balanced
  driver: latest
  boot_disks: *hyperdisk
  min_versions: *g4-versions
  price: {usd: 17.9997, <<: *derived}
g4-standard-384:
  machine_type: g4-standard-384
  vcpus: 384
  memory: 1440GiB
  gpu: rtx-pro-6000
  accelerator_type: nvidia-rtx-pro-6000
  gpu_count: 8
  partitions: *rtx-pro-6000
  boot_disk: hyperdisk-balanced
  driver: latest
  boot_disks: *hyperdisk
  min_versions: *g4-versions
  price: {usd: 35.9994, <<: *quoted}
a2-highgpu-1g:
  machine_type: a2-highgpu-1g
  vcpus: 12
  memory: 85GiB
  gpu: a100-40gb
  accelerator_type: nvidia-tesla-a100
  gpu_count: 1
  partitions: &a100-40gb [1g.5gb, 2g.10gb, 3g.20gb, 7g.40gb]
  boot_disks: &persistent [pd-balanced, pd-ssd, pd-standard]
  price:
    usd: 3.6734
    <<: &autoscaler {date: 2026-12-25, region: us-central1, basis: the Kubernetes cluster autoscaler's price table}
a2-highgpu-2g:
  machine_type: a2-highgpu-2g
  vcpus: 24
  memory: 170GiB
  gpu: a100-40gb
  accelerator_type: nvidia-tesla-a100
  gpu_count: 2
  partitions: *a100-40gb
  boot_disks: *persistent
  price: {usd: 7.3468, <<: *autoscaler}
a2-highgpu-4g:
  machine_type: a2-highgpu-4g
  vcpus: 48
  memory: 340GiB
  gpu: a100-40gb
  accelerator_type: nvidia-tesla-a100
  gpu_count: 4
  partitions: *a100-40gb
  boot_disks: *persistent
  price: {usd: 14.6935, <<: *autoscaler}
a2-highgpu-8g:
  machine_type: a2-highgpu-8g
  vcpus: 96
  memory: 680GiB
  gpu: a100-40gb
  accelerator_type: nvidia-tesla-a100
  gpu_count: 8
  partitions: *a100-40gb
  boot_disks: *persistent
  price: {usd: 29.3871, <<: *autoscaler}
a2-megagpu-16g:
  machine_type: a2-megagpu-16g
  vcpus: 96
  memory: 1360GiB
  gpu: a100-40gb
  accelerator_type: nvidia-tesla-a100
  gpu_count: 16
  partitions: *a100-40gb
  boot_disks: *persistent
  price: {usd: 55.7395, <<: *autoscaler}
a2-ultragpu-1g:
  machine_type: a2-ultragpu-1g
  vcpus: 12
  memory: 170GiB
  gpu: a100-80gb
  accelerator_type: nvidia-a100-80gb
  gpu_count: 1
  partitions: &a100-80gb [1g.10gb, 2g.20gb, 3g.40gb, 7g.80gb]
  local_ssds: 1
  boot_disks: *persistent
  price: {usd: 5.0688, <<: *autoscaler}
a2-ultragpu-2g:
  machine_type: a2-ultragpu-2g
  vcpus: 24
  memory: 340GiB
  gpu: a100-80gb
  accelerator_type: nvidia-a100-80gb
  gpu_count: 2
  partitions: *a100-80gb
  local_ssds: 2
  boot_disks: *persistent
  price: {usd: 10.1376, <<: *autoscaler}
a2-ultragpu-4g:
  machine_type: a2-ultragpu-4g
  vcpus: 48
  memory: 680GiB
  gpu: a100-80gb
  accelerator_type: nvidia-a100-80gb
  gpu_count: 4
  partitions: *a100-80gb
  local_ssds: 4
  boot_disks: *persistent
  price: {usd: 20.2752, <<: *autoscaler}
a2-ultragpu-8g:
  machine_type: a2-ultragpu-8g
  vcpus: 96
  memory: 1360GiB
  gpu: a100-80gb
  accelerator_type: nvidia-a100-80gb
  gpu_count: 8
  partitions: *a100-80gb
  local_ssds: 8
  boot_disks: *persistent
  price: {usd: 40.5504, <<: *autoscaler}
a3-highgpu-1g:
  machine_type: a3-highgpu-1g
  vcpus: 26
  memory: 234GiB
  gpu: h100
  accelerator_type: nvidia-h100-80gb
  gpu_count: 1
  partitions: &h100 [1g.10gb, 1g.20gb, 2g.20gb, 3g.40gb, 7g.80gb]
  capacity: [spot, flex-start]
  local_ssds: 2
  boot_disks: &a3-disks [pd-balanced, pd-ssd, hyperdisk-balanced]
  price: {usd: 11.0612, <<: *quoted}
a3-highgpu-2g:
  machine_type: a3-highgpu-2g
  vcpus: 52
  memory: 468GiB
  gpu: h100
  accelerator_type: nvidia-h100-80gb
  gpu_count: 2
  partitions: *h100
  capacity: [spot, flex-start]
  local_ssds: 4
  boot_disks: *a3-disks
  price: {usd: 22.1225, <<: *quoted}
a3-highgpu-4g:
  machine_type: a3-highgpu-4g
  vcpus: 104
  memory: 936GiB
  gpu: h100
  accelerator_type: nvidia-h100-80gb
  gpu_count: 4
  partitions: *h100
  capacity: [spot, flex-start]
  local_ssds: 8
  boot_disks: *a3-disks
  price: {usd: 44.245, <<: *quoted}
a3-highgpu-8g:
  machine_type: a3-highgpu-8g
  vcpus: 208
  memory: 1872GiB
  gpu: h100
  accelerator_type: nvidia-h100-80gb
  gpu_count: 8
  partitions: *h100
  capacity: [on-demand, reservation, spot, flex-start]
  local_ssds: 16
  gpu_direct: TCPX
  node_networks: 4
  boot_disks: *a3-disks
  min_versions: [1.27.2-gke.1200, 1.34.5-gke.1153000, 1.35.2-gke.1485000]
  price: {usd: 88.49, <<: *quoted}
a3-edgegpu-8g:
  machine_type: a3-edgegpu-8g
  vcpus: 208
  memory: 1872GiB
  gpu: h100
  accelerator_type: nvidia-h100-80gb
  gpu_count: 8
  partitions: *h100
  capacity: [on-demand, reservation, spot]
  local_ssds: 16
  gpu_direct: TCPX
  node_networks: 4
  boot_disks: *a3-disks
  price:
    usd: 88.49
    <<: *quoted
    basis: that of a3-highgpu-8g, which GKE's autoscaler prices alike
a3-megagpu-8g:
  machine_type: a3-megagpu-8g
  vcpus: 208
  memory: 1872GiB
  gpu: h100
  accelerator_type: nvidia-h100-mega-80gb
  gpu_count: 8
  partitions: *h100
  capacity: [on-demand, reservation, spot, flex-start]
  local_ssds: 16
  gpu_direct: TCPXO
  node_networks: 8
  boot_disks: *a3-disks
  price: {usd: 93.4007, <<: *quoted}
a3-ultragpu-8g:
  machine_type: a3-ultragpu-8g
  vcpus: 224
  memory: 2952GiB
  gpu: h200
  accelerator_type: nvidia-h200-141gb
  gpu_count: 8
  partitions: &h200 [1g.18gb, 1g.35gb, 2g.35gb, 3g.71gb, 7g.141gb]
  capacity: [reservation, spot, flex-start]
  boot_disk: hyperdisk-balanced
  driver: latest
  local_ssds: 32
  gpu_direct: RDMA
  node_networks: 9
  boot_disks: *hyperdisk
  min_versions: [1.31.0]
  price: {usd: 84.8069, <<: *quoted}
a4-highgpu-8g:
  machine_type: a4-highgpu-8g
  vcpus: 224
  memory: 3968GiB
  gpu: b200
  accelerator_type: nvidia-b200
  gpu_count: 8
  partitions: &b200 [1g.23gb, 1g.45gb, 2g.45gb, 3g.90gb, 7g.180gb]
  capacity: [reservation, spot, flex-start]
  boot_disk: hyperdisk-balanced
  driver: latest
  local_ssds: 32
  gpu_direct: RDMA
  node_networks: 9
  boot_disks: *hyperdisk
  min_versions: [1.32.1-gke.1729000]
  price:
    usd: 90.22
    <<: *quoted
    basis: Google's price of a reservation in calendar mode as third parties quote it
a4x-highgpu-4g:
  machine_type: a4x-highgpu-4g
  vcpus: 140
  memory: 884GiB
  gpu: gb200
  accelerator_type: nvidia-gb200
  gpu_count: 4
  capacity: [reservation]
  boot_disk: hyperdisk-balanced
  driver: latest
  local_ssds: 4
  gpu_direct: RDMA
  node_networks: 5
  arm: true
  max_nodes: 18
  boot_disks: *hyperdisk
  min_versions: [1.32.8-gke.1108000, 1.33.4-gke.1036000]
a4x-maxgpu-4g-metal:
  machine_type: a4x-maxgpu-4g-metal
  vcpus: 144
  memory: 960GiB
  gpu: gb300
  accelerator_type: nvidia-gb300
  gpu_count: 4
  capacity: [reservation]
  boot_disk: hyperdisk-balanced
  driver: latest
  local_ssds: 4
  gpu_direct: RDMA
  arm: true
  unsupported: it needs huge pages, a DaemonSet and cluster settings that this package does not manage
  boot_disks: *hyperdisk
n1-standard-4+1xt4:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 1
  boot_disks: *persistent
  price:
    usd: 0.54
    <<: &summed {date: 2026-12-25, region: us-central1, basis: the autoscaler's machine price plus its GPU price}
n1-standard-8+1xt4:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 0.73, <<: *summed}
n1-standard-16+1xt4:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 1.11, <<: *summed}
n1-standard-32+1xt4:
  machine_type: n1-standard-32
  vcpus: 32
  memory: 120GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 1.87, <<: *summed}
n1-standard-4+2xt4:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 0.89, <<: *summed}
n1-standard-8+2xt4:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 1.08, <<: *summed}
n1-standard-16+2xt4:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 1.46, <<: *summed}
n1-standard-32+2xt4:
  machine_type: n1-standard-32
  vcpus: 32
  memory: 120GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 2.22, <<: *summed}
n1-standard-4+4xt4:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 1.59, <<: *summed}
n1-standard-8+4xt4:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 1.78, <<: *summed}
n1-standard-16+4xt4:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 2.16, <<: *summed}
n1-standard-32+4xt4:
  machine_type: n1-standard-32
  vcpus: 32
  memory: 120GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 2.92, <<: *summed}
n1-standard-64+4xt4:
  machine_type: n1-standard-64
  vcpus: 64
  memory: 240GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 4.44, <<: *summed}
n1-standard-96+4xt4:
  machine_type: n1-standard-96
  vcpus: 96
  memory: 360GiB
  gpu: t4
  accelerator_type: nvidia-tesla-t4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 5.96, <<: *summed}
n1-standard-4+1xv100:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 2.67, <<: *summed}
n1-standard-8+1xv100:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 2.86, <<: *summed}
n1-standard-4+2xv100:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 5.15, <<: *summed}
n1-standard-8+2xv100:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 5.34, <<: *summed}
n1-standard-16+2xv100:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 5.72, <<: *summed}
n1-standard-4+4xv100:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 10.11, <<: *summed}
n1-standard-8+4xv100:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 10.3, <<: *summed}
n1-standard-16+4xv100:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 10.68, <<: *summed}
n1-standard-32+4xv100:
  machine_type: n1-standard-32
  vcpus: 32
  memory: 120GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 11.44, <<: *summed}
n1-standard-4+8xv100:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 8
  boot_disks: *persistent
  price: {usd: 20.03, <<: *summed}
n1-standard-8+8xv100:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 8
  boot_disks: *persistent
  price: {usd: 20.22, <<: *summed}
n1-standard-16+8xv100:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 8
  boot_disks: *persistent
  price: {usd: 20.6, <<: *summed}
n1-standard-32+8xv100:
  machine_type: n1-standard-32
  vcpus: 32
  memory: 120GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 8
  boot_disks: *persistent
  price: {usd: 21.36, <<: *summed}
n1-standard-64+8xv100:
  machine_type: n1-standard-64
  vcpus: 64
  memory: 240GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 8
  boot_disks: *persistent
  price: {usd: 22.88, <<: *summed}
n1-standard-96+8xv100:
  machine_type: n1-standard-96
  vcpus: 96
  memory: 360GiB
  gpu: v100
  accelerator_type: nvidia-tesla-v100
  gpu_count: 8
  boot_disks: *persistent
  price: {usd: 24.4, <<: *summed}
n1-standard-4+1xp4:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 0.79, <<: *summed}
n1-standard-8+1xp4:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 0.98, <<: *summed}
n1-standard-16+1xp4:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 1
  boot_disks: *persistent
  price: {usd: 1.36, <<: *summed}
n1-standard-4+2xp4:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 1.39, <<: *summed}
n1-standard-8+2xp4:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 1.58, <<: *summed}
n1-standard-16+2xp4:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 1.96, <<: *summed}
n1-standard-32+2xp4:
  machine_type: n1-standard-32
  vcpus: 32
  memory: 120GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 2
  boot_disks: *persistent
  price: {usd: 2.72, <<: *summed}
n1-standard-4+4xp4:
  machine_type: n1-standard-4
  vcpus: 4
  memory: 15GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 2.59, <<: *summed}
n1-standard-8+4xp4:
  machine_type: n1-standard-8
  vcpus: 8
  memory: 30GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 2.78, <<: *summed}
n1-standard-16+4xp4:
  machine_type: n1-standard-16
  vcpus: 16
  memory: 60GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 3.16, <<: *summed}
n1-standard-32+4xp4:
  machine_type: n1-standard-32
  vcpus: 32
  memory: 120GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 3.92, <<: *summed}
n1-standard-64+4xp4:
  machine_type: n1-standard-64
  vcpus: 64
  memory: 240GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 5.44, <<: *summed}
n1-standard-96+4xp4:
  machine_type: n1-standard-96
  vcpus: 96
  memory: 360GiB
  gpu: p4
  accelerator_type: nvidia-tesla-p4
  gpu_count: 4
  boot_disks: *persistent
  price: {usd: 6.96, <<: *summed}
e2-standard-2:
  machine_type: e2-standard-2
  vcpus: 2
  memory: 8GiB
  capacity: &general [on-demand, reservation, spot]
  boot_disks: *persistent
  price: {usd: 0.06701, <<: *autoscaler}
e2-standard-4:
  machine_type: e2-standard-4
  vcpus: 4
  memory: 16GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 0.13402, <<: *autoscaler}
e2-standard-8:
  machine_type: e2-standard-8
  vcpus: 8
  memory: 32GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 0.26805, <<: *autoscaler}
e2-standard-16:
  machine_type: e2-standard-16
  vcpus: 16
  memory: 64GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 0.53609, <<: *autoscaler}
e2-standard-32:
  machine_type: e2-standard-32
  vcpus: 32
  memory: 128GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 1.0721, <<: *autoscaler}
e2-highmem-4:
  machine_type: e2-highmem-4
  vcpus: 4
  memory: 32GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 0.1808, <<: *autoscaler}
e2-highmem-8:
  machine_type: e2-highmem-8
  vcpus: 8
  memory: 64GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 0.3616, <<: *autoscaler}
e2-highmem-16:
  machine_type: e2-highmem-16
  vcpus: 16
  memory: 128GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 0.7232, <<: *autoscaler}
n2-standard-64:
  machine_type: n2-standard-64
  vcpus: 64
  memory: 256GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 3.1078, <<: *autoscaler}
n2-standard-128:
  machine_type: n2-standard-128
  vcpus: 128
  memory: 512GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 6.2156, <<: *autoscaler}
n2-highmem-32:
  machine_type: n2-highmem-32
  vcpus: 32
  memory: 256GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 2.0962, <<: *autoscaler}
n2-highmem-64:
  machine_type: n2-highmem-64
  vcpus: 64
  memory: 512GiB
  capacity: *general
  boot_disks: *persistent
  price: {usd: 4.1924, <<: *autoscaler}
