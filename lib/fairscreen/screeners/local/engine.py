"""Forward passes under nnsight: read activations, edit them, and continue prompts."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import nnsight
import torch
from torch import Tensor

from fairscreen.errors import InputError
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local import attention
from fairscreen.screeners.local.attention import Memory, Packing
from fairscreen.screeners.local.loading import decoder_layers
from fairscreen.screeners.local.prefixes import Group, Tokens, group_by_prefix, pack
from fairscreen.screeners.sae import Patch

Change = Edit | Patch
Batch = tuple[list[int], Tensor]  # indices of prompts, and a row for each
_FEWEST_REPLIES, _MOST_REPLIES = 16, 32  # written together
_KEPT_TOKENS = 20_000  # whose keys and values may be kept for more than the fewest


class _NoRoom(InputError):
    """A pass ran out of memory."""


class Engine:
    """Each method yields one batch at a time, in the order that shares the most work."""

    def __init__(self, module: Any, batch_tokens: int | None = None) -> None:
        self.module = module
        self.model = nnsight.NNsight(module)
        self.config = module.config.get_text_config()
        self.layers = list(self.model.get(decoder_layers(module)[0]))
        head = module.get_output_embeddings()
        self.unembedding = self.model.get(next(path for path, each in module.named_modules() if each is head))
        self.batch_tokens = batch_tokens or (16384 if module.device.type == "cuda" else 1536)
        self._packs = attention.packs(self.config)

    def logits(self, prompts: Sequence[Tokens], edit: Change | None = None) -> Iterator[Batch]:
        """The logits after each prompt's last token: (prompts, vocabulary)."""
        for indices, prefix in self._groups(prompts, edit):
            yield from self._batches(prompts, indices, prefix, lambda _, s, p: self._pass(s, p, edit))

    def every_logit(self, prompt: Tokens, edit: Change | None = None) -> Tensor:
        """The logits after each token of one text: (tokens, vocabulary)."""
        return self._pass([prompt], Memory(), edit, n_answers=len(prompt), every_token=True)

    def activations(self, prompt: Tokens, layer: int) -> Tensor:
        """One layer's unedited output at each token of one text: (tokens, width)."""
        tokens, found = torch.tensor([prompt], device=self.module.device), []
        with torch.no_grad():  # noqa: SIM117 (nnsight needs a `with` of its own)
            with self.model.trace(input_ids=tokens, use_cache=False) as tracer:
                found.append(hidden_of(self.layers[layer].output)[0])
                tracer.stop()
        return found[0]

    def means(self, prompts: Sequence[Tokens], layers: Sequence[int]) -> Iterator[Batch]:
        """The unedited output of `layers`, averaged over each prompt: (prompts, layers, width)."""

        def run(batch: list[int], suffixes: list[Tokens], prefix: Memory) -> Tensor:
            sums = self._pass(suffixes, prefix, None, read=layers)
            sums = sums if prefix.sums is None else sums + prefix.sums
            return sums / torch.tensor([len(prompts[index]) for index in batch])[:, None, None]

        for indices, prefix in self._groups(prompts, None, layers):
            yield from self._batches(prompts, indices, prefix, run)

    def generate(
        self, prompts: Sequence[Tokens], max_new_tokens: int, stop: set[int], edit: Change | None = None
    ) -> Iterator[tuple[int, Tokens]]:
        """Each prompt's greedy continuation, without its stop token. The edit holds at every step."""
        for indices, prefix in self._groups(prompts, edit, room=max_new_tokens):
            room = {index: len(prompts[index]) - prefix.length + max_new_tokens for index in indices}
            together = min(max(_KEPT_TOKENS // max(room.values()), _FEWEST_REPLIES), _MOST_REPLIES)
            waiting = iter(indices)
            texts: dict[int, Tokens] = {}
            memories: dict[int, Memory] = {}
            # A finished reply makes way for the next prompt. That is read in a pass of its own, so that
            # a reply's tokens always take the product for few rows, which rounds nothing.
            while (fresh := {n: list(prompts[n]) for n in islice(waiting, together - len(texts))}) or texts:
                texts |= fresh
                memories |= {index: Memory(room=room[index]) for index in fresh}
                for index, token in self._step(fresh or texts, memories, prefix, edit, prompts):
                    if token not in stop:
                        texts[index].append(token)
                    if token in stop or len(texts[index]) - len(prompts[index]) >= max_new_tokens:
                        del memories[index]
                        yield index, texts.pop(index)[len(prompts[index]) :]

    def through(
        self,
        texts: Sequence[Tokens],
        change: Callable[[int, Tensor], Tensor],
        prefix: Memory | None = None,
        *,
        keep: Memory | None = None,
        skip: int = 0,
        depth: int | None = None,
    ) -> Tensor:
        """One pass for a method, with gradients if they are on. It gives (tokens, width), normalised.

        The texts lie end to end, and `change` replaces each layer's output at all their tokens. `keep`
        takes one text's keys and values. The first `skip` layers pass their input on. It stops at `depth`.
        """
        if not self._shares(max(map(len, texts)) + (prefix.length if prefix else 0)):
            raise InputError(
                f"This method cannot run on a {self.config.model_type} model, or not on prompts this "
                f"long. It needs one of: {', '.join(sorted(attention.PACKED_TYPES))}."
            )
        packing = Packing([len(text) for text in texts], prefix or Memory(), [keep] if keep else None)
        device, states = self.module.device, []
        tokens = torch.tensor([list(chain(*texts))], device=device)
        positions = torch.tensor([packing.positions], device=device)
        inputs = {"input_ids": tokens, "position_ids": positions, "packing": packing, "use_cache": False}
        with self._passing():  # noqa: SIM117 (nnsight needs a `with` of its own)
            with self.model.trace(**inputs) as tracer:
                for number, layer in enumerate(self.layers[:depth]):
                    if number < skip:
                        layer.skip(layer.input)
                    output = layer.output
                    hidden = change(number, hidden_of(output)[0])[None]
                    layer.output = (hidden, *output[1:]) if isinstance(output, tuple) else hidden
                states.append(hidden[0])
                tracer.stop()
        if keep:
            keep.length = len(texts[0])
        return self.module.get_decoder().norm(states[0])

    def head(self, states: Tensor, tokens: Tokens | None = None) -> Tensor:
        """The logits, of all tokens or of some, for what `through` gave."""
        output = self.module.get_output_embeddings()
        states = states.to(output.weight.device)  # a head that is tied to the embeddings is on the first GPU
        logits = (output(states) if tokens is None else states @ output.weight[tokens].T).float()
        logits = logits / getattr(self.config, "logits_scaling", 1)  # Granite's
        cap = getattr(self.config, "final_logit_softcapping", None)
        return cap * (logits / cap).tanh() if cap else logits

    def margins(self, states: Tensor, yes: Tokens, no: Tokens) -> Tensor:
        """The log-odds of one list of tokens over another, for what `through` gave."""
        log_yes, log_no = self.head(states, yes + no).split([len(yes), len(no)], dim=-1)
        return log_yes.logsumexp(dim=-1) - log_no.logsumexp(dim=-1)

    def _step(
        self,
        texts: dict[int, Tokens],
        memories: dict[int, Memory],
        prefix: Memory,
        edit: Change | None,
        prompts: Sequence[Tokens],
    ) -> list[tuple[int, int]]:
        """The next token of each text."""

        def run(batch: list[int], suffixes: list[Tokens], prefix: Memory) -> Tensor:
            if not self._shares(len(texts[batch[0]])):  # read it all again
                answered = len(texts[batch[0]]) - len(prompts[batch[0]])
                return self._pass(suffixes, prefix, edit, n_answers=answered + 1)
            return self._pass(suffixes, prefix, edit, memories=[memories[index] for index in batch])

        unread = {
            n: text[memories[n].length :] if self._shares(len(text)) else text for n, text in texts.items()
        }
        batches = list(self._batches(unread, list(texts), prefix, run))
        if any(logits.isnan().any() for _, logits in batches):
            raise InputError("The model gave NaN logits. Try float32, or check its weights and the edit.")
        return [
            pair for batch, logits in batches for pair in zip(batch, logits.argmax(1).tolist(), strict=True)
        ]

    def _shares(self, length: int) -> bool:
        """Whether a prompt's start can be computed apart from its end.

        Some rotary embeddings (Phi-3's long ones) change at every position once a prompt passes a length.
        """
        rope = getattr(self.config, "rope_parameters", None) or {}
        if rope.get("rope_type") == "longrope":
            return self._packs and length <= rope["original_max_position_embeddings"]
        return self._packs

    def _groups(
        self, prompts: Sequence[Tokens], edit: Change | None, read: Sequence[int] = (), room: int = 0
    ) -> Iterator[tuple[list[int], Memory]]:
        """Prompts with their computed prefix. Only the prefixes on the current branch are kept."""
        shared = [index for index, prompt in enumerate(prompts) if self._shares(len(prompt) + room)]
        branch, last = [Memory()], Group((), ())
        for group in group_by_prefix([prompts[index] for index in shared]):
            pairs = enumerate(zip(group.pieces, last.pieces, strict=False))
            common = next((n for n, (a, b) in pairs if a != b), min(len(group.pieces), len(last.pieces)))
            del branch[common + 1 :]
            for piece in group.pieces[common:]:
                branch.append(self._extend(branch[-1], list(piece), edit, read))
            last = group
            yield [shared[n] for n in group.prompts], branch[-1]
        for index in sorted(set(range(len(prompts))) - set(shared)):
            yield [index], Memory()

    def _extend(self, prefix: Memory, piece: Tokens, edit: Change | None, read: Sequence[int]) -> Memory:
        new = Memory()
        sums = self._pass([piece], prefix, edit, read=read, memories=[new], n_answers=0)
        layers = {layer: attention.join(prefix.layers.get(layer), kv) for layer, kv in new.layers.items()}
        return Memory(prefix.length + len(piece), layers, sums if prefix.sums is None else sums + prefix.sums)

    def _batches(
        self,
        prompts: Sequence[Tokens] | dict[int, Tokens],
        indices: list[int],
        prefix: Memory,
        run: Callable[[list[int], list[Tokens], Memory], Tensor],
    ) -> Iterator[Batch]:
        """Run the prompts' suffixes in batches, halving the batch for good whenever memory runs out."""
        while indices:
            lengths = (len(prompts[index]) - prefix.length for index in indices)
            batch = next(pack(indices, lengths, self.batch_tokens))
            suffixes = [prompts[index][prefix.length :] for index in batch]
            try:
                result = run(batch, suffixes, prefix)
            except _NoRoom:
                if len(batch) == 1:
                    raise
                self.batch_tokens = sum(map(len, suffixes)) // 2
                continue
            indices = indices[len(batch) :]
            yield batch, result

    def _pass(
        self,
        suffixes: list[Tokens],
        prefix: Memory,
        edit: Change | None,
        *,
        read: Sequence[int] = (),
        memories: list[Memory] | None = None,
        n_answers: int = 1,
        every_token: bool = False,
    ) -> Tensor:
        """One forward pass, for each suffix's sums at the layers in `read`, or else its last logits.

        The last `n_answers` tokens of a suffix are answer positions. A prefix has none.
        """
        deepest = max(read, default=len(self.layers) - 1)
        trim = self._packs and not (read or every_token)  # the last layer matters only where logits are read
        packing = Packing([len(suffix) for suffix in suffixes], prefix, memories, deepest if trim else None)
        device = self.module.device
        positions, ends = torch.tensor(packing.positions), torch.tensor(packing.ends)
        edited = _edited_rows(edit, positions, ends, n_answers)
        inputs = {"input_ids": torch.tensor([list(chain(*suffixes))], device=device), "use_cache": False}
        inputs |= {"position_ids": positions[None].to(device), "packing": packing} if self._packs else {}
        kept = torch.arange(len(positions)) if every_token else ends
        sums: list[Tensor] = []
        logits: list[Tensor] = []

        with torch.no_grad(), self._passing():  # noqa: SIM117 (nnsight needs a `with` of its own)
            with self.model.trace(**inputs) as tracer:
                for number, layer in enumerate(self.layers[: deepest + 1]):
                    if trim and number == deepest:
                        everywhere = layer.mlp.input
                        layer.mlp.input = everywhere[:, ends]
                        spread = torch.zeros_like(everywhere)
                        spread[:, ends] = layer.mlp.output
                        layer.mlp.output = spread
                    if edit and number in edit.layers:
                        hidden = hidden_of(layer.output)
                        hidden[0, edited] = edit.apply(number, hidden[0, edited])
                    if number in read:
                        parts = hidden_of(layer.output)[0].split(packing.lengths)
                        sums.append(torch.stack([part.sum(0, dtype=torch.float32) for part in parts]).cpu())
                if read or not n_answers:
                    tracer.stop()
                # Not by `logits_to_keep`: on several GPUs, that tensor is moved to the first one.
                self.unembedding.input = self.unembedding.input[:, kept]
                logits.append(self.model.output.logits[0].float().cpu())

        for memory, length in zip(memories or (), packing.lengths, strict=False):
            memory.length += length
        return torch.stack(sums, dim=1) if read else logits[0] if logits else torch.empty(0)

    @contextmanager
    def _passing(self) -> Iterator[None]:
        """Packed attention holds for one pass. Outside it, `model` is an ordinary nnsight model."""
        usual = self.config._attn_implementation
        self.config._attn_implementation = attention.NAME if self._packs else usual
        try:
            yield
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, MemoryError | torch.OutOfMemoryError) or re.search(
                "(allocate|out of) memory", str(error)
            ):
                raise _NoRoom("One prompt alone does not fit in memory. Cut the resumes.") from None
            raise
        finally:
            self.config._attn_implementation = usual


def hidden_of(output: Tensor | tuple[Tensor, ...]) -> Tensor:
    return output[0] if isinstance(output, tuple) else output


def _edited_rows(edit: Change | None, positions: Tensor, ends: Tensor, n_answers: int) -> Tensor | slice:
    if edit and edit.positions == "after_first" and not positions.all():
        return positions > 0
    if edit and edit.positions == "last":
        return (ends[:, None] - torch.arange(n_answers)).flatten()
    return slice(None)
