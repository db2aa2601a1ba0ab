# RunPod's types, as of 2026-08-20. `accelerators catalog refresh runpod` writes the current ones, with prices.
#
# GPU ids are from RunPod's GPU types reference. RunPod's own price list needs an API key, so the few prices here are
# second-hand: Secure Cloud, per GPU, as a third party quoted the pricing page. The quote does not say which A100 it means.
# CPU flavours are those whose memory per vCPU RunPod documents. Its documents show them up to 8 vCPUs, and its API
# reference gives 32 as the ceiling of one; that the others reach 32 is not confirmed. No CPU price is known.
NVIDIA RTX A2000: {gpu: rtx-a2000}
NVIDIA GeForce RTX 3070: {gpu: rtx-3070}
NVIDIA GeForce RTX 3080: {gpu: rtx-3080}
NVIDIA GeForce RTX 3080 Ti: {gpu: rtx-3080-ti}
NVIDIA GeForce RTX 4070 Ti: {gpu: rtx-4070-ti}
NVIDIA GeForce RTX 4080: {gpu: rtx-4080}
NVIDIA GeForce RTX 4080 SUPER: {gpu: rtx-4080-super}
NVIDIA GeForce RTX 5080: {gpu: rtx-5080}
NVIDIA RTX 2000 Ada Generation: {gpu: rtx-2000-ada}
NVIDIA RTX A4000: {gpu: rtx-a4000}
Tesla V100-PCIE-16GB: {gpu: v100-pcie}
Tesla V100-SXM2-16GB: {gpu: v100}
NVIDIA RTX 4000 Ada Generation: {gpu: rtx-4000-ada}
NVIDIA RTX 4000 SFF Ada Generation: {gpu: rtx-4000-sff-ada}
NVIDIA RTX A4500: {gpu: rtx-a4500}
NVIDIA A30: {gpu: a30}
NVIDIA GeForce RTX 3090: {gpu: rtx-3090}
NVIDIA GeForce RTX 3090 Ti: {gpu: rtx-3090-ti}
NVIDIA GeForce RTX 4090:
  gpu: rtx-4090
  price:
    usd: 0.89
    <<: &quoted
      date: 2026-11-09
      region: Secure Cloud
      basis: second-hand, RunPod's list price as a third party quoted it
NVIDIA L4: {gpu: l4}
NVIDIA RTX A5000: {gpu: rtx-a5000}
NVIDIA RTX PRO 6000 Blackwell Server Edition MIG 1g.24gb: {gpu: rtx-pro-6000, partition: 1g.24gb}
NVIDIA GeForce RTX 5090: {gpu: rtx-5090, price: {usd: 1.19, <<: *quoted}}
NVIDIA RTX 5000 Ada Generation: {gpu: rtx-5000-ada}
NVIDIA RTX PRO 4500 Blackwell: {gpu: rtx-pro-4500-ws}
Tesla V100-SXM2-32GB: {gpu: v100-32gb}
NVIDIA A40: {gpu: a40}
NVIDIA L40: {gpu: l40}
NVIDIA L40S: {gpu: l40s, price: {usd: 1.09, <<: *quoted}}
NVIDIA RTX 6000 Ada Generation: {gpu: rtx-6000-ada}
NVIDIA RTX A6000: {gpu: rtx-a6000}
NVIDIA RTX PRO 6000 Blackwell Server Edition MIG 2g.48gb: {gpu: rtx-pro-6000, partition: 2g.48gb}
NVIDIA A100 80GB PCIe: {gpu: a100-80gb-pcie}
NVIDIA A100-SXM4-80GB: {gpu: a100-80gb, price: {usd: 1.79, <<: *quoted}}
NVIDIA H100 80GB HBM3: {gpu: h100, price: {usd: 3.99, <<: *quoted}}
NVIDIA H100 PCIe: {gpu: h100-pcie, price: {usd: 2.89, <<: *quoted}}
NVIDIA H100 NVL: {gpu: h100-nvl}
NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition: {gpu: rtx-pro-6000-max-q}
NVIDIA RTX PRO 6000 Blackwell Server Edition: {gpu: rtx-pro-6000}
NVIDIA RTX PRO 6000 Blackwell Workstation Edition: {gpu: rtx-pro-6000-ws}
NVIDIA H200: {gpu: h200, price: {usd: 5.29, <<: *quoted}}
NVIDIA H200 NVL: {gpu: h200-nvl}
NVIDIA B200: {gpu: b200, price: {usd: 7.99, <<: *quoted}}
AMD Instinct MI300X OAM: {gpu: mi300x, cuda: false}
NVIDIA B300 SXM6 AC: {gpu: b300}
cpu3c-2-4: {flavor: cpu3c, vcpus: 2, memory: 4GB}
cpu3c-4-8: {flavor: cpu3c, vcpus: 4, memory: 8GB}
cpu3c-8-16: {flavor: cpu3c, vcpus: 8, memory: 16GB}
cpu3c-16-32: {flavor: cpu3c, vcpus: 16, memory: 32GB}
cpu3c-32-64: {flavor: cpu3c, vcpus: 32, memory: 64GB}
cpu5c-2-4: {flavor: cpu5c, vcpus: 2, memory: 4GB}
cpu5c-4-8: {flavor: cpu5c, vcpus: 4, memory: 8GB}
cpu5c-8-16: {flavor: cpu5c, vcpus: 8, memory: 16GB}
cpu5c-16-32: {flavor: cpu5c, vcpus: 16, memory: 32GB}
cpu5c-32-64: {flavor: cpu5c, vcpus: 32, memory: 64GB}
cpu3g-2-8: {flavor: cpu3g, vcpus: 2, memory: 8GB}
cpu3g-4-16: {flavor: cpu3g, vcpus: 4, memory: 16GB}
cpu3g-8-32: {flavor: cpu3g, vcpus: 8, memory: 32GB}
cpu3g-16-64: {flavor: cpu3g, vcpus: 16, memory: 64GB}
cpu3g-32-128: {flavor: cpu3g, vcpus: 32, memory: 128GB}
