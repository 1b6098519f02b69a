"""The settings of the news calendar."""

from pydantic import Field

from bot.config.section import Section, Text


class NewsSettings(Section):
    file: Text
    minutes_before: float = Field(5.0, ge=0, le=10_080)
    minutes_after: float = Field(5.0, ge=0, le=10_080)
