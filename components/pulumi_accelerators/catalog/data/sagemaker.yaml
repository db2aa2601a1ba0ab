# SageMaker hosting instances, as of 2026-12-25.
#
# Shapes are from aws/sagemaker-hyperpod-cli, and for G4dn and G7 from third parties' tables. Partitioning is as SageMaker's
# developer guide lists it. AWS's own hosting price is known for two types only. A price whose basis says "proxy" is
# that of another SageMaker product on the same type: where both are known, Studio's equals the hosting price and
# HyperPod's is 3 to 4% higher.
#
# Default drivers are from the developer guide's page on GPU drivers. G6e's is taken to be G6's. Those of the Blackwell
# types are not known. The newest AMI is for the families that AWS's Python SDK gives it to, and for G7e and P6-B200,
# which public deployments run on it. P2 and P3 are left out, since no region lists them for hosting.
ml.p4d.24xlarge:
  vcpus: 96
  memory: 1152GiB
  gpu: a100-40gb
  gpu_count: 8
  default_driver: 470
  amis: &amis
    - al2-ami-sagemaker-inference-gpu-2
    - al2-ami-sagemaker-inference-gpu-2-1
    - al2-ami-sagemaker-inference-gpu-3-1
    - al2023-ami-sagemaker-inference-gpu-4-1
  partition_regions: &regions [us-east-1, us-east-2, us-west-2, ap-southeast-1, ap-northeast-1, eu-central-1, eu-west-1]
  # The default driver (470) accepts 1g.10gb and then fails to carve it.
  partition_ami: al2023-ami-sagemaker-inference-gpu-4-1
  price:
    usd: 25.251286
    <<: &aws {date: 2026-12-25, region: us-west-2, basis: AWS's published hosting price}
ml.p4de.24xlarge:
  vcpus: 96
  memory: 1152GiB
  gpu: a100-80gb
  gpu_count: 8
  default_driver: 470
  amis: *amis
  price: {usd: 31.5641, date: 2026-12-27, region: us-east-1, basis: 'proxy: the training price, as a third party quotes it'}
ml.p5.4xlarge:
  vcpus: 16
  memory: 256GiB
  gpu: h100
  gpu_count: 1
  default_driver: 535
  amis: *amis
  partition_regions: *regions
  partitioning_confirmed: false
ml.p5.48xlarge:
  vcpus: 192
  memory: 2048GiB
  gpu: h100
  gpu_count: 8
  default_driver: 535
  amis: *amis
  partition_regions: *regions
  price: {usd: 63.296, <<: *aws}
ml.p5e.48xlarge:
  vcpus: 192
  memory: 2048GiB
  gpu: h200
  gpu_count: 8
  default_driver: 550
  amis: &from_550 [al2-ami-sagemaker-inference-gpu-3-1, al2023-ami-sagemaker-inference-gpu-4-1]
  price:
    usd: 72.795
    <<: &hyperpod {date: 2026-12-25, region: not stated, basis: 'proxy: the HyperPod price, as a third party quotes it'}
ml.p5en.48xlarge:
  vcpus: 192
  memory: 2048GiB
  gpu: h200
  gpu_count: 8
  default_driver: 550
  amis: *from_550
  price: {usd: 72.795, <<: *hyperpod}
ml.p6-b200.48xlarge:
  vcpus: 192
  memory: 2048GiB
  gpu: b200
  gpu_count: 8
  amis: &from_580 [al2023-ami-sagemaker-inference-gpu-4-1]
  price: {usd: 131.023, <<: *hyperpod}
ml.p6-b300.48xlarge:
  vcpus: 192
  memory: 4096GiB
  gpu: b300
  gpu_count: 8
ml.p6e-gb200.36xlarge:
  vcpus: 144
  memory: 960GiB
  gpu: gb200
  gpu_count: 4
ml.g4dn.xlarge:
  vcpus: 4
  memory: 16GiB
  gpu: t4
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price:
    usd: 0.7364
    <<: &listed {date: 2026-12-29, region: not stated, basis: "proxy: SageMaker's price list, as third parties quote it"}
ml.g4dn.2xlarge:
  vcpus: 8
  memory: 32GiB
  gpu: t4
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price: {usd: 0.94, <<: *listed}
ml.g4dn.4xlarge:
  vcpus: 16
  memory: 64GiB
  gpu: t4
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price: {usd: 1.505, <<: *listed}
ml.g4dn.8xlarge:
  vcpus: 32
  memory: 128GiB
  gpu: t4
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price: {usd: 2.72, <<: *listed}
ml.g4dn.12xlarge:
  vcpus: 48
  memory: 192GiB
  gpu: t4
  gpu_count: 4
  default_driver: 470
  amis: *amis
  price: {usd: 4.89, <<: *listed}
ml.g4dn.16xlarge:
  vcpus: 64
  memory: 256GiB
  gpu: t4
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price: {usd: 5.44, <<: *listed}
ml.g5.xlarge:
  vcpus: 4
  memory: 16GiB
  gpu: a10g
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price:
    usd: 1.41
    <<: &studio {date: 2026-09-01, region: us-west-2, basis: 'proxy: the Studio price, as a third party quotes it'}
ml.g5.2xlarge:
  vcpus: 8
  memory: 32GiB
  gpu: a10g
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price: {usd: 1.52, <<: *studio}
ml.g5.4xlarge:
  vcpus: 16
  memory: 64GiB
  gpu: a10g
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price: {usd: 2.03, <<: *studio}
ml.g5.8xlarge:
  vcpus: 32
  memory: 128GiB
  gpu: a10g
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price: {usd: 3.06, <<: *studio}
ml.g5.12xlarge:
  vcpus: 48
  memory: 192GiB
  gpu: a10g
  gpu_count: 4
  default_driver: 470
  amis: *amis
  price: {usd: 7.09, <<: *studio}
ml.g5.16xlarge:
  vcpus: 64
  memory: 256GiB
  gpu: a10g
  gpu_count: 1
  default_driver: 470
  amis: *amis
  price:
    usd: 5.12
    <<: &table {date: 2026-12-25, region: not stated, basis: 'proxy: a third-party table, not confirmed as the hosting price'}
ml.g5.24xlarge:
  vcpus: 96
  memory: 384GiB
  gpu: a10g
  gpu_count: 4
  default_driver: 470
  amis: *amis
  price: {usd: 10.18, <<: *studio}
ml.g5.48xlarge:
  vcpus: 192
  memory: 768GiB
  gpu: a10g
  gpu_count: 8
  default_driver: 470
  amis: *amis
  price: {usd: 20.36, <<: *studio}
ml.g6.xlarge:
  vcpus: 4
  memory: 16GiB
  gpu: l4
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 1.127, <<: *studio}
ml.g6.2xlarge:
  vcpus: 8
  memory: 32GiB
  gpu: l4
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 1.222, <<: *studio}
ml.g6.4xlarge:
  vcpus: 16
  memory: 64GiB
  gpu: l4
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 1.654, <<: *studio}
ml.g6.8xlarge:
  vcpus: 32
  memory: 128GiB
  gpu: l4
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 2.518, <<: *table}
ml.g6.12xlarge:
  vcpus: 48
  memory: 192GiB
  gpu: l4
  gpu_count: 4
  default_driver: 535
  amis: *amis
  price: {usd: 5.752, <<: *studio}
ml.g6.16xlarge:
  vcpus: 64
  memory: 256GiB
  gpu: l4
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 4.246, date: 2026-12-27, region: not stated, basis: "the SageMaker price in AWS's FMBench sample"}
ml.g6.24xlarge:
  vcpus: 96
  memory: 384GiB
  gpu: l4
  gpu_count: 4
  default_driver: 535
  amis: *amis
  price: {usd: 8.344, <<: *studio}
ml.g6.48xlarge:
  vcpus: 192
  memory: 768GiB
  gpu: l4
  gpu_count: 8
  default_driver: 535
  amis: *amis
  price: {usd: 16.688, <<: *studio}
ml.g6e.xlarge:
  vcpus: 4
  memory: 32GiB
  gpu: l40s
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price:
    usd: 2.6054
    <<: &hosting {date: 2026-11-02, region: us-east-1, basis: the hosting price as a third party quotes it}
ml.g6e.2xlarge:
  vcpus: 8
  memory: 64GiB
  gpu: l40s
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 2.8026, <<: *hosting}
ml.g6e.4xlarge:
  vcpus: 16
  memory: 128GiB
  gpu: l40s
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 3.7553, <<: *hosting}
ml.g6e.8xlarge:
  vcpus: 32
  memory: 256GiB
  gpu: l40s
  gpu_count: 1
  default_driver: 535
  amis: *amis
  price: {usd: 5.66, <<: *table}
ml.g6e.12xlarge:
  vcpus: 48
  memory: 384GiB
  gpu: l40s
  gpu_count: 4
  default_driver: 535
  amis: *amis
  price: {usd: 13.12, <<: *table}
ml.g6e.16xlarge:
  vcpus: 64
  memory: 512GiB
  gpu: l40s
  gpu_count: 1
  default_driver: 535
  amis: *amis
ml.g6e.24xlarge:
  vcpus: 96
  memory: 768GiB
  gpu: l40s
  gpu_count: 4
  default_driver: 535
  amis: *amis
  price: {usd: 18.83, <<: *table}
ml.g6e.48xlarge:
  vcpus: 192
  memory: 1536GiB
  gpu: l40s
  gpu_count: 8
  default_driver: 535
  amis: *amis
  price: {usd: 37.66, <<: *table}
ml.g7e.2xlarge:
  vcpus: 8
  memory: 64GiB
  gpu: rtx-pro-6000
  gpu_count: 1
  amis: *from_580
  partition_regions: *regions
  price: {usd: 4.2039, <<: *studio}
ml.g7e.4xlarge:
  vcpus: 16
  memory: 128GiB
  gpu: rtx-pro-6000
  gpu_count: 1
  amis: *from_580
  partition_regions: *regions
  price: {usd: 4.9977, <<: *studio}
ml.g7e.8xlarge:
  vcpus: 32
  memory: 256GiB
  gpu: rtx-pro-6000
  gpu_count: 1
  amis: *from_580
  partition_regions: *regions
  price: {usd: 6.5853, <<: *studio}
ml.g7e.12xlarge:
  vcpus: 48
  memory: 512GiB
  gpu: rtx-pro-6000
  gpu_count: 2
  amis: *from_580
  partition_regions: *regions
  price: {usd: 10.3576, <<: *studio}
ml.g7e.24xlarge:
  vcpus: 96
  memory: 1024GiB
  gpu: rtx-pro-6000
  gpu_count: 4
  amis: *from_580
  partition_regions: *regions
  price: {usd: 20.7152, <<: *studio}
ml.g7e.48xlarge:
  vcpus: 192
  memory: 2048GiB
  gpu: rtx-pro-6000
  gpu_count: 8
  amis: *from_580
  partition_regions: *regions
  price: {usd: 41.4304, <<: *studio}
ml.g7.2xlarge:
  vcpus: 8
  memory: 32GiB
  gpu: rtx-pro-4500
  gpu_count: 1
  partition_regions: *regions
ml.g7.4xlarge:
  vcpus: 16
  memory: 64GiB
  gpu: rtx-pro-4500
  gpu_count: 1
  partition_regions: *regions
ml.g7.8xlarge:
  vcpus: 32
  memory: 128GiB
  gpu: rtx-pro-4500
  gpu_count: 1
  partition_regions: *regions
ml.g7.12xlarge:
  vcpus: 48
  memory: 192GiB
  gpu: rtx-pro-4500
  gpu_count: 2
  partition_regions: *regions
ml.g7.24xlarge:
  vcpus: 96
  memory: 384GiB
  gpu: rtx-pro-4500
  gpu_count: 4
  partition_regions: *regions
ml.g7.48xlarge:
  vcpus: 192
  memory: 768GiB
  gpu: rtx-pro-4500
  gpu_count: 8
  partition_regions: *regions
