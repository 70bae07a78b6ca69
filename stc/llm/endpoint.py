"""Calls to an OpenAI-style server. Its errors become one line that never holds the key."""

import json
from typing import Any

import openai

from stc.llm.completions import Body, Rejected
from stc.llm.settings import KEY_VARIABLE, LlmSettings, api_key
from stc_core.errors import StcError

_ABOUT_ONE_REQUEST = (400, 413, 422)  # such as a prompt that is too long; the next may do


class Endpoint:
    def __init__(self, settings: LlmSettings) -> None:
        self._settings, self._key = settings, api_key()
        # Given no key, the library would send the user's OPENAI_API_KEY to whatever server this is.
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key=self._key or "none",
            timeout=settings.timeout,
            max_retries=settings.retries,
        )

    def complete(self, body: Body) -> Any:
        url = self._settings.url
        others = {name: value for name, value in body.items() if name not in ("model", "messages")}
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=body["model"], messages=body["messages"], extra_body=others
            )
        except openai.APITimeoutError:
            raise StcError(f"{url} gave no answer in {self._settings.timeout:g} s; allow a longer time-out") from None
        except openai.APIConnectionError:
            raise StcError(f"{url} cannot be reached; start the model's server, or correct its address") from None
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise StcError(f"{url} refused the key ({error.status_code}); set {KEY_VARIABLE} to a valid one") from None
        except openai.APIStatusError as error:
            said = f"{url} answered {error.status_code}: {self._message(error)}"
            if error.status_code in _ABOUT_ONE_REQUEST:
                raise Rejected(said) from None
            cure = "check the model's name, and that the address ends in /v1" if error.status_code == 404 else ""
            raise StcError(f"{said}; {cure or 'try again later, or with less concurrency'}") from None
        try:
            return json.loads(response.text)
        except ValueError:
            raise StcError(f"{url} does not answer in JSON; give its API's address, which ends in /v1") from None

    def _message(self, error: openai.APIStatusError) -> str:
        message = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.message)
        message = message.replace(self._key, "***") if self._key else message
        return "".join(filter(str.isprintable, " ".join(message.split())))[:200]
