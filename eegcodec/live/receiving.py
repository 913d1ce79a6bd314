"""A receiver's whole job: read the link, show each result as it arrives, and save."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BufferedReader

from eegcodec.live.journal import Journal
from eegcodec.live.ports import prepare_port
from eegcodec.live.receiver import Arrival, Receiver
from eegcodec.live.stopping import Stop
from eegcodec.model.loaded import Model
from eegcodec.model.store import ModelLike, load_model
from eegcodec.semantic.answers import Decoded, Interpreter
from eegcodec.semantic.latents import Latents, unpack
from eegcodec.support.errors import given, option, refuse_options
from eegcodec.support.files import PathLike
from eegcodec.support.notes import note
from eidformat.container import Kind
from eidformat.errors import FormatError

UNPLACED = -1  # the `trial` of a result that came before the announcement that would number it
_READ = 4096  # bytes


@dataclass(frozen=True)
class Received:
    trials: int
    lost: int
    skipped: int  # bytes in no intact packet
    dropped: bool  # the link ended before the sender did


def receive(
    link: BufferedReader,
    show: Callable[[Decoded, bool], None],
    *,
    model: ModelLike | None = None,
    output: PathLike | None = None,
    force: bool = False,
    top: int = 1,
    labels: Sequence[str] | None = None,
    text_model: str | None = None,
    guess: bool = False,
) -> Received:
    """Read until the link ends or a signal comes. `show` gets each result, and whether the model has captions.

    The last four keywords are those of `decode`. However this ends, the trials so far are written to `output`.
    """
    if not output:
        refuse_options(given(force=force or None), f"with {option('output')}")
    if labels is None:
        refuse_options(given(text_model=text_model), f"with {option('labels')}")

    def interpreter_for(model: Model) -> Interpreter:
        return _warmed_up(Interpreter(model, top=top, labels=labels, text_model=text_model, guess=guess))

    prepare_port(link, "Pipe `eidcodec send` into this command, or redirect a port or a file to it with <.")
    receiver = Receiver(load_model(model) if model else None)
    interpreter = interpreter_for(receiver.model) if receiver.model else None
    with Stop() as stop:
        journal = Journal(output, force, link) if output else None
        try:
            for data in _reads(link):
                if journal:
                    journal.append(data)
                for arrival in receiver.feed(data):
                    interpreter = interpreter or interpreter_for(arrival.model)
                    show(_result(interpreter, arrival), Kind.ICL in interpreter.model.needs)
        finally:
            stop.disarm()
            if journal:
                journal.save(receiver.model)
    scanner = receiver.scanner
    if not scanner.used and not stop.requested:
        wanted = f"packet for model {receiver.model.id}" if receiver.model else "announcement"
        raise FormatError(
            f"The link ended after {scanner.total:,} bytes, with no intact {wanted}.\n"
            "Check that it carries the output of `eidcodec send` unchanged, "
            f"and name the sender's model with {option('model')}."
        )
    dropped = not (receiver.tracker.closed or stop.requested)
    return Received(receiver.trials, receiver.tracker.lost, scanner.total - scanner.used, dropped)


def _reads(link: BufferedReader) -> Iterator[bytes]:
    try:
        while data := link.read1(_READ):
            yield data
    except OSError as error:  # a port that was unplugged, or a connection that was reset
        note(f"The link failed: {error.strerror}.")


def _warmed_up(interpreter: Interpreter) -> Interpreter:
    """Decoding one made-up trial loads the networks and checks the choices before a real one waits on that."""
    model = interpreter.model
    model.announce()
    list(interpreter(unpack(model, 1, {kind: b"" for kind in model.needs if kind != Kind.SCL})))
    return interpreter


def _result(interpreter: Interpreter, arrival: Arrival) -> Decoded:
    place, latents = arrival.place, arrival.latents
    text = [kind for kind in latents.values if kind != Kind.SCL]
    latents = Latents(latents.flags, {k: latents.values[k] for k in text}, {k: latents.present[k] for k in text})
    if not place.known:
        return next(interpreter(latents, UNPLACED))
    return next(interpreter(latents, place.trial, [place.time / 1000]))
