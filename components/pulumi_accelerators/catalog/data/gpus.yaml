# GPU models and MIG geometry, as of 2026-12-25.
#
# Profiles are from NVIDIA's MIG user guide and gpu-operator's configuration. Usable memory is the lowest
# `nvidia-smi mig -lgip` figure reported (NVIDIA's guide, mig-parted, go-nvml, third parties), and a whole MIG-capable
# GPU is given that of its largest profile. The L4's is from GKE's MPS guide and the T4's from GKE's autoscaler.
# Starts are confirmed for A30, A100, H100 and RTX PRO 6000, and follow the same pattern elsewhere.
t4:
  memory: 16GB
  usable_memory: 15GB
  aliases: [nvidia-tesla-t4, tesla-t4]
p4:
  memory: 8GB
  aliases: [nvidia-tesla-p4, tesla-p4]
v100:
  memory: 16GB
  aliases: [nvidia-tesla-v100, tesla-v100, Tesla V100-PCIE-16GB, Tesla V100-SXM2-16GB]
l4:
  memory: 24GB
  usable_memory: 22491MiB
  aliases: [nvidia-l4]
a10g:
  memory: 24GB
  aliases: [nvidia-a10g]
l40s:
  memory: 48GB
  aliases: [nvidia-l40s]
a30:
  memory: 24GB
  usable_memory: 24000MiB
  aliases: [nvidia-a30]
  mig:
    1g.6gb: {compute_slices: 1, memory_slices: 1, max_count: 4, starts: [0, 1, 2, 3], usable_memory: 5952MiB}
    2g.12gb: {compute_slices: 2, memory_slices: 2, max_count: 2, starts: [0, 2], usable_memory: 11968MiB}
    4g.24gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 24000MiB}
    1g.6gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3], usable_memory: 5952MiB}
    2g.12gb+me: {compute_slices: 2, memory_slices: 2, max_count: 1, starts: [0, 2], usable_memory: 11968MiB}
a100-40gb:
  memory: 40GB
  usable_memory: 40192MiB
  aliases: [a100, nvidia-tesla-a100]
  mig:
    1g.5gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 4864MiB}
    1g.10gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 9856MiB}
    2g.10gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 9856MiB}
    3g.20gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 19968MiB}
    4g.20gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 19968MiB}
    7g.40gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 40192MiB}
    1g.5gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 4864MiB}
a100-80gb:
  memory: 80GB
  usable_memory: 80384MiB
  aliases: [a100, nvidia-a100-80gb, NVIDIA A100 80GB PCIe, NVIDIA A100-SXM4-80GB]
  mig:
    1g.10gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 9728MiB}
    1g.20gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 19968MiB}
    2g.20gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 19968MiB}
    3g.40gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 40192MiB}
    4g.40gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 40192MiB}
    7g.80gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 80384MiB}
    1g.10gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 9728MiB}
h100:
  memory: 80GB
  usable_memory: 81152MiB
  aliases: [h100-80gb, nvidia-h100-80gb, nvidia-h100-mega-80gb, NVIDIA H100 80GB HBM3, NVIDIA H100 PCIe]
  mig:
    1g.10gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 9984MiB}
    1g.20gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 20096MiB}
    2g.20gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 20096MiB}
    3g.40gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 40448MiB}
    4g.40gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 40448MiB}
    7g.80gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 81152MiB}
    1g.10gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 9984MiB}
h100-nvl:
  memory: 94GB
  usable_memory: 95360MiB
  aliases: [h100-94gb, NVIDIA H100 NVL]
  mig:
    1g.12gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 11008MiB}
    1g.24gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 22144MiB}
    2g.24gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 22144MiB}
    3g.47gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 47488MiB}
    4g.47gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 47488MiB}
    7g.94gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 95360MiB}
    1g.12gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 11008MiB}
gh200-96gb:
  memory: 96GB
  usable_memory: 95232MiB
  aliases: [gh200, h100-96gb]
  mig:
    1g.12gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 11264MiB}
    1g.24gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 23552MiB}
    2g.24gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 23552MiB}
    3g.48gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 47616MiB}
    4g.48gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 47616MiB}
    7g.96gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 95232MiB}
    1g.12gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 11264MiB}
gh200-144gb:
  memory: 144GB
  aliases: [gh200]
  mig:
    1g.18gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 17920MiB}
    1g.36gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 36096MiB}
    2g.36gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 36096MiB}
    3g.72gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4]}
    4g.72gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0]}
    7g.144gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0]}
    1g.18gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 17920MiB}
h200:
  memory: 141GB
  usable_memory: 143360MiB
  aliases: [h200-141gb, nvidia-h200-141gb, NVIDIA H200, NVIDIA H200 NVL]
  mig:
    1g.18gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 16384MiB}
    1g.35gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 33024MiB}
    2g.35gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 33024MiB}
    3g.71gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 71168MiB}
    4g.71gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 71168MiB}
    7g.141gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 143360MiB}
    1g.18gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 16384MiB}
b200:
  memory: 180GB
  usable_memory: 182784MiB
  aliases: [nvidia-b200]
  mig:
    1g.23gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 20992MiB}
    1g.45gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 45312MiB}
    2g.45gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 45312MiB}
    3g.90gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 91648MiB}
    4g.90gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 91648MiB}
    7g.180gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 182784MiB}
    1g.23gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 20992MiB}
gb200:
  memory: 186GB
  usable_memory: 188416MiB
  aliases: [nvidia-gb200]
  mig:
    1g.23gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 22528MiB}
    1g.47gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6], usable_memory: 46592MiB}
    2g.47gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4], usable_memory: 46592MiB}
    3g.93gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4], usable_memory: 93696MiB}
    4g.93gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 93696MiB}
    7g.186gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0], usable_memory: 188416MiB}
    1g.23gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6], usable_memory: 22528MiB}
b300:
  memory: 269GB
  aliases: [nvidia-b300, NVIDIA B300 SXM6 AC]
  mig:
    1g.34gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6]}
    1g.67gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6]}
    2g.67gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4]}
    3g.135gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4]}
    4g.135gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0]}
    7g.269gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0]}
    1g.34gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6]}
gb300:
  memory: 279GB
  aliases: [nvidia-gb300]
  mig:
    1g.35gb: {compute_slices: 1, memory_slices: 1, max_count: 7, starts: [0, 1, 2, 3, 4, 5, 6]}
    1g.70gb: {compute_slices: 1, memory_slices: 2, max_count: 4, starts: [0, 2, 4, 6]}
    2g.70gb: {compute_slices: 2, memory_slices: 2, max_count: 3, starts: [0, 2, 4]}
    3g.139gb: {compute_slices: 3, memory_slices: 4, max_count: 2, starts: [0, 4]}
    4g.139gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0]}
    7g.278gb: {compute_slices: 7, memory_slices: 8, max_count: 1, starts: [0]}
    1g.35gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3, 4, 5, 6]}
rtx-pro-6000:
  memory: 96GB
  usable_memory: 97280MiB
  aliases: [nvidia-rtx-pro-6000, NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition, NVIDIA RTX PRO 6000 Blackwell Server Edition, NVIDIA RTX PRO 6000 Blackwell Workstation Edition]
  mig:
    1g.24gb: {compute_slices: 1, memory_slices: 1, max_count: 4, starts: [0, 1, 2, 3], usable_memory: 23680MiB}
    2g.48gb: {compute_slices: 2, memory_slices: 2, max_count: 2, starts: [0, 2], usable_memory: 48512MiB}
    4g.96gb: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 97280MiB}
    1g.24gb+me: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3], usable_memory: 23680MiB}
    1g.24gb+gfx: {compute_slices: 1, memory_slices: 1, max_count: 4, starts: [0, 1, 2, 3], usable_memory: 23680MiB}
    1g.24gb+me.all: {compute_slices: 1, memory_slices: 1, max_count: 1, starts: [0, 1, 2, 3], usable_memory: 23680MiB}
    1g.24gb-me: {compute_slices: 1, memory_slices: 1, max_count: 4, starts: [0, 1, 2, 3], usable_memory: 23680MiB}
    2g.48gb+gfx: {compute_slices: 2, memory_slices: 2, max_count: 2, starts: [0, 2], usable_memory: 48512MiB}
    2g.48gb+me.all: {compute_slices: 2, memory_slices: 2, max_count: 1, starts: [0, 2], usable_memory: 48512MiB}
    2g.48gb-me: {compute_slices: 2, memory_slices: 2, max_count: 2, starts: [0, 2], usable_memory: 48512MiB}
    4g.96gb+gfx: {compute_slices: 4, memory_slices: 4, max_count: 1, starts: [0], usable_memory: 97280MiB}
rtx-pro-4500:
  memory: 32GB
  aliases: [nvidia-rtx-pro-4500, NVIDIA RTX PRO 4500 Blackwell]
  mig:
    1g.16gb: {compute_slices: 1, memory_slices: 1, max_count: 2, starts: [0, 1]}
    2g.32gb: {compute_slices: 2, memory_slices: 2, max_count: 1, starts: [0]}
# Models that only RunPod sells. Their memory is from its GPU types reference, and none has been measured.
rtx-a2000:
  memory: 6GB
  aliases: [NVIDIA RTX A2000]
rtx-3070:
  memory: 8GB
  aliases: [NVIDIA GeForce RTX 3070]
rtx-3080:
  memory: 10GB
  aliases: [NVIDIA GeForce RTX 3080]
rtx-3080-ti:
  memory: 12GB
  aliases: [NVIDIA GeForce RTX 3080 Ti]
rtx-4070-ti:
  memory: 12GB
  aliases: [NVIDIA GeForce RTX 4070 Ti]
rtx-4080:
  memory: 16GB
  aliases: [NVIDIA GeForce RTX 4080]
rtx-4080-super:
  memory: 16GB
  aliases: [NVIDIA GeForce RTX 4080 SUPER]
rtx-5080:
  memory: 16GB
  aliases: [NVIDIA GeForce RTX 5080]
rtx-2000-ada:
  memory: 16GB
  aliases: [NVIDIA RTX 2000 Ada Generation]
rtx-a4000:
  memory: 16GB
  aliases: [NVIDIA RTX A4000]
rtx-4000-ada:
  memory: 20GB
  aliases: [NVIDIA RTX 4000 Ada Generation]
rtx-4000-sff-ada:
  memory: 20GB
  aliases: [NVIDIA RTX 4000 SFF Ada Generation]
rtx-a4500:
  memory: 20GB
  aliases: [NVIDIA RTX A4500]
rtx-3090:
  memory: 24GB
  aliases: [NVIDIA GeForce RTX 3090]
rtx-3090-ti:
  memory: 24GB
  aliases: [NVIDIA GeForce RTX 3090 Ti]
rtx-4090:
  memory: 24GB
  aliases: [NVIDIA GeForce RTX 4090]
rtx-a5000:
  memory: 24GB
  aliases: [NVIDIA RTX A5000]
rtx-5090:
  memory: 32GB
  aliases: [NVIDIA GeForce RTX 5090]
rtx-5000-ada:
  memory: 32GB
  aliases: [NVIDIA RTX 5000 Ada Generation]
v100-32gb:
  memory: 32GB
  aliases: [Tesla V100-SXM2-32GB]
a40:
  memory: 48GB
  aliases: [NVIDIA A40]
l40:
  memory: 48GB
  aliases: [NVIDIA L40]
rtx-6000-ada:
  memory: 48GB
  aliases: [NVIDIA RTX 6000 Ada Generation]
rtx-a6000:
  memory: 48GB
  aliases: [NVIDIA RTX A6000]
mi300x:
  memory: 192GB
  aliases: [AMD Instinct MI300X OAM]
