"""The client's two calls that carry a whole file, and so stream it."""

from typing import BinaryIO

import httpx

from bearingwatch.service.client import TIMEOUT_SECONDS, Client, _refusal


class BackupClient(Client):
    def download(self, output: BinaryIO) -> None:
        try:
            with self._http.stream("GET", "/backup") as response:
                if not response.is_success:
                    response.read()
                    raise _refusal(response)
                output.writelines(response.iter_bytes())
        except httpx.RequestError as error:
            raise self._unreachable(error) from error

    def upload(self, source: BinaryIO) -> None:
        # The answer comes once everything is stored, however long that takes.
        patient = httpx.Timeout(TIMEOUT_SECONDS, read=None)
        try:
            response = self._http.post("/restore", content=source, timeout=patient)
        except httpx.RequestError as error:
            raise self._unreachable(error) from error
        if not response.is_success:
            raise _refusal(response)
