"""The provider's settings. One that is left out comes from the cloud SDK's default credential chain."""

from typing import Annotated

from pydantic import Field

from pulumi_accelerators.provider.properties import SECRET, Properties


class Config(Properties):
    google_credentials: Annotated[str | None, SECRET] = Field(
        None, description="The text of a service account's JSON key.", repr=False
    )
    google_impersonate_service_account: str | None = Field(
        None, description="The address of a service account to act as."
    )
    aws_profile: str | None = Field(None, description="A profile in the AWS config file.")
    aws_region: str | None = Field(None, description="The region of resources that name none.")
    aws_assume_role_arn: str | None = Field(None, description="A role to assume.")
    runpod_api_key: Annotated[str | None, SECRET] = Field(
        None, description="RunPod's API key, instead of RUNPOD_API_KEY.", repr=False
    )
