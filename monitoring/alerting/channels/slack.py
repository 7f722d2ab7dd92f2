"""Slack incoming webhooks."""

import re
from html import escape
from typing import Any

from msgspec.json import encode

from accounts.encryption import decrypt
from monitoring.alerting.channels.base import cut, headline
from monitoring.alerting.channels.http import post
from monitoring.models.outbox import Action, Message

MAX_HEADER, MAX_SECTION, MAX_BLOCKS = 150, 3000, 50


def send(batch: list[Message]) -> None:
    first = batch[0]
    assert first.channel
    if first.action == Action.NOTE:
        blocks = [_section(part) for part in _parts(_escaped(first.text))]
    else:
        blocks = [_alert(message.facts) for message in batch]
    header = {
        "type": "header",
        "text": {
            "type": "plain_text",
            "text": _fitted(headline(batch, brief=True), MAX_HEADER),
            "emoji": False,
        },
    }
    if len(blocks) >= MAX_BLOCKS:
        blocks[MAX_BLOCKS - 2 :] = [_section("The rest is in Assay.")]
    body = {"text": _fitted(headline(batch), MAX_SECTION), "blocks": [header, *blocks], "unfurl_links": False}
    post(decrypt(first.channel.encrypted_url), encode(body))


def _alert(facts: dict[str, Any]) -> dict[str, Any]:
    """Users' words go in plain text, where stars and underscores are not formatting."""
    link = f"<{facts['url']}|Open {facts['priority']} alert {facts['id']}>"
    return _section(_fitted(facts["summary"], MAX_SECTION)) | {
        "fields": [{"type": "mrkdwn", "text": link, "verbatim": True}]
    }


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}


def _parts(escaped: str) -> list[str]:
    """Whole lines, as many to a section as fit."""
    parts = [""]
    for line in escaped.splitlines():
        if len(f"{parts[-1]}{line}\n".encode()) > MAX_SECTION:
            parts.append("")
        parts[-1] += cut(line, MAX_SECTION - 1) + "\n"
    return [part.strip() for part in parts if part.strip()]


def _escaped(text: str) -> str:
    return escape(text, quote=False)


def _fitted(text: str, limit: int) -> str:
    return re.sub(r"&\w*…$", "…", cut(_escaped(text), limit))  # Half an entity would show as it is.
