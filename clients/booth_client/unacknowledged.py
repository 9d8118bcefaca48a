"""What a client has sent and must keep, until the server says that all its text is committed."""

from collections import deque

PIECE_BYTES = 1 << 16


class Unacknowledged:
    """Places count bytes from the start of the stream."""

    def __init__(self, sample_bytes: int) -> None:
        self._sample_bytes = sample_bytes
        self._audio, self._first, self._sent = bytearray(), 0, 0
        self._controls: deque[tuple[int, str]] = deque()
        self._sent_controls = 0

    def __len__(self) -> int:
        return len(self._audio)

    @property
    def is_sent(self) -> bool:
        return self._sent == self._first + len(self._audio) and self._sent_controls == len(self._controls)

    def add(self, message: bytes | str) -> None:
        if isinstance(message, str):
            self._controls.append((self._first + len(self._audio), message))
        else:
            self._audio += message

    def take(self) -> bytes | str:
        """The next message to send."""
        place, control = self._first + len(self._audio), ""
        if self._sent_controls < len(self._controls):
            place, control = self._controls[self._sent_controls]
        if place == self._sent:
            self._sent_controls += 1
            return control
        start, self._sent = self._sent, min(place, self._sent + PIECE_BYTES)
        return bytes(self._audio[start - self._first : self._sent - self._first])

    def acknowledge(self, samples: int) -> None:
        """A server that kept the stream may acknowledge what has yet to be sent again, and it still counts on that."""
        if (place := min(samples, self._sent // self._sample_bytes) * self._sample_bytes) > self._first:
            del self._audio[: place - self._first]
            self._first = place
            while self._controls and self._controls[0][0] < place:
                self._controls.popleft()
                self._sent_controls -= 1

    def rewind(self) -> int:
        """Gives the sample that sending starts from."""
        self._sent, self._sent_controls = self._first, 0
        return self._first // self._sample_bytes
