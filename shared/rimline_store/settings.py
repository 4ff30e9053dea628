"""Every `RIMLINE_*` variable. A process joins a deployment by these alone."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from rimline_store.cores import usable_cores
from rimline_store.errors import SettingsError

ENCODING_ADVICE = "with the password percent-encoded (%40 for @, %2F for /)"
SHORTEST_TOKEN = 16


def default_home() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/rimline")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "rimline"


def default_servers() -> Path:
    # Under root, Postgres runs as another user, who cannot execute anything in root's home.
    if os.geteuid() == 0:
        return Path("/var/cache/rimline")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rimline"


class Settings(BaseSettings):
    """docs/deployment.md describes each field."""

    model_config = SettingsConfigDict(
        env_prefix="RIMLINE_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    home: Path = Field(default_factory=default_home)
    servers: Path = Field(default_factory=default_servers)
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    storage: str | None = None
    model: Path | None = None

    url: str | None = None
    token: SecretStr | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=0, le=65535)
    max_request_bytes: int = Field(default=520 * 2**20, gt=0)
    max_backlog: int = Field(default=1_000_000, gt=0)

    processes: int = Field(default_factory=usable_cores, gt=0)
    runs_per_message: int = Field(default=32, gt=0)
    window: int = Field(default=12, gt=0)
    lease: float = Field(default=20.0, ge=1)
    attempts: int = Field(default=4, gt=0)
    time_limit: float = Field(default=600.0, gt=0)

    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @field_validator("token")
    @classmethod
    def _long_enough(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and len(token) < SHORTEST_TOKEN:
            raise ValueError(f"it must have at least {SHORTEST_TOKEN} characters")
        return token

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_capitals(cls, level: str) -> str:
        return level.strip().upper()

    def required(self, name: str) -> str:
        """The text of a setting that this process cannot do without."""
        if (value := getattr(self, name)) is None:
            raise SettingsError(
                f"set RIMLINE_{name.upper()}, or use `rimline up`, which needs no settings"
            )
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def read_settings(**chosen: Any) -> Settings:
    """The variables, with the command line's choices laid over them where those are not None."""
    try:
        return Settings(**{name: value for name, value in chosen.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise SettingsError(f"RIMLINE_{str(first['loc'][0]).upper()}: {cause}") from None
