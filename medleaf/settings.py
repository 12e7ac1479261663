"""Settings, read from `MEDLEAF_*` environment variables."""

import stat
from contextlib import suppress
from pathlib import Path

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from medleaf.errors import InputError


class Settings(BaseSettings):
    """Every setting has a default that works on one machine with no other server."""

    model_config = SettingsConfigDict(env_prefix="MEDLEAF_", env_ignore_empty=True, validate_default=True)

    home: Path = Path("~/.medleaf")
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    threads: int | None = Field(None, ge=1)

    # The service
    api_key: SecretStr | None = None
    allow_keyless: bool = False
    allowed_hosts: str = ""
    queue_size: int = Field(2048, ge=1)
    max_upload_mb: int = Field(1024, ge=1)

    # The store, the workers and NLM
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    pubmed_url: str = "https://ftp.ncbi.nlm.nih.gov/pubmed/updatefiles/"
    eutils_url: str = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/"
    baseline_url: str | None = None
    mesh_url: str = "https://nlmpubs.nlm.nih.gov/projects/mesh/"
    openi_url: str = "https://openi.nlm.nih.gov/imgs/collections/NLMCXR_reports.tgz"
    ncbi_api_key: SecretStr | None = None
    ncbi_email: str | None = None
    nightly_hour: int = Field(4, ge=0, le=23)
    nightly_minute: int = Field(0, ge=0, le=59)
    learn_hour: int | None = Field(None, ge=0, le=23)
    sweep_seconds: float = Field(30, gt=0, le=300)
    chunk_size: int = Field(1000, ge=1, le=10_000)

    @field_validator("home")
    @classmethod
    def _expand_home(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    def make_home_private(self) -> None:
        """Close a home that other accounts can list. Mode 711, chosen to share `models/`, is left as it is."""
        with suppress(OSError):  # A read-only home, or another account's, still serves its models.
            self.home.mkdir(0o700, parents=True, exist_ok=True)
            mode = self.home.stat().st_mode
            if mode & 0o066 and not mode & stat.S_ISVTX:  # A sticky folder, such as /tmp, is everyone's.
                self.home.chmod(0o700)


def load_settings() -> Settings:
    """Read the environment. A bad value is reported by its variable's name and never echoed, as it may be secret."""
    try:
        settings = Settings()
    except ValidationError as error:
        problems = (f"MEDLEAF_{'_'.join(map(str, e['loc'])).upper()}: {e['msg']}" for e in error.errors())
        raise InputError("; ".join(problems)) from None
    settings.make_home_private()
    return settings
