"""A small language model writes English of many kinds, for `likeness` to contrast a corpus with."""

import inspect
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from bertgrams.errors import BertgramsError
from bertgrams.hardware import draw
from bertgrams.hub import load_tokenizer, load_whole
from bertgrams.progress import Progress

# Left to itself the model writes only news. Each of these sets it off in another kind of text.
CUES = [
    "The minister told reporters on Tuesday that talks would go on.",
    "The home side scored twice after half time.",
    "Shares fell sharply after the quarterly report.",
    "It was a dreary evening, and my father had not yet returned.",
    "I had scarcely uttered these words, when the door was flung open.",
    "The old house stood silent beneath the moon, and I shuddered.",
    '"Where have you been?" she asked. He shrugged.',
    "Once upon a time there lived a poor fisherman.",
    "O gentle heart, why dost thou weep?",
    "And the Lord spake unto them, saying, Fear not.",
    "We measured the effect in three experiments.",
    "Patients should consult a doctor before treatment.",
    "The parties shall comply with section 4 of this agreement.",
    "To change this setting, open the menu and click Options.",
    "Heat the oil in a large pan.",
    "We stayed here last week and the staff were great!",
    "Hi Tom, thanks for your message.",
    "Does anyone know how to fix this? Any help?",
    "lol yeah i dont know what to do.",
    "Hey, come on. What are you doing? Let's go.",
    "So I want to tell you a story about my work.",
    "The town was founded in 1821 and grew rapidly.",
    "It is a truth of reason that the mind cannot know itself.",
    "Certainly! I would be happy to help you with that.",
]
TOKENS = 32
TEMPERATURE = 0.9
ROWS_PER_BATCH = 300
ROWS_PER_DRAW = 8  # so that their probabilities stay in the processor's cache


@torch.no_grad()
def write_background(folder: Path, samples: int) -> list[str]:
    """So many continuations of each cue, without the cue. Seeded, and always on the CPU in fp32."""
    model = load_whole(AutoModelForCausalLM, folder, dtype=torch.float32)
    tokenizer = load_tokenizer(folder, padding_side="left")
    if not tokenizer.eos_token:
        raise BertgramsError(f"background.writer: {folder} has no token that ends a text")
    tokenizer.pad_token = tokenizer.eos_token
    pieces = tokenizer.batch_decode([[n] for n in range(len(tokenizer))], skip_special_tokens=True)
    endings = [n for n, piece in enumerate(pieces) if not piece or "\n" in piece]
    # transformers renamed this argument, and the field of the output, within its version 5.
    memory = (
        "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    )
    generator, texts = torch.Generator().manual_seed(0), []
    progress = Progress("tokens of background written", len(CUES) * samples * TOKENS)
    step = max(1, ROWS_PER_BATCH // samples)
    for first in range(0, len(CUES), step):
        cues = [tokenizer.eos_token + cue for cue in CUES[first : first + step]]
        batch = tokenizer(cues, padding=True, add_special_tokens=False, return_tensors="pt")
        ids, mask, cache = batch.input_ids, batch.attention_mask, None
        written: list[torch.Tensor] = []
        while len(written) < TOKENS:
            places = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = model(
                ids, attention_mask=mask, position_ids=places, logits_to_keep=1, **{memory: cache}
            )
            logits, cache = output.logits[:, -1, : len(pieces)], output[memory]
            if not written:  # a cue is read once, for all of its samples
                cache.batch_repeat_interleave(samples)
                logits, mask = (rows.repeat_interleave(samples, 0) for rows in (logits, mask))
            logits[:, endings] = -torch.inf
            blocks = logits.div_(TEMPERATURE).split(ROWS_PER_DRAW)
            ids = torch.cat([draw(block.softmax(1), generator) for block in blocks])[:, None]
            mask = torch.cat([mask, mask[:, -1:]], 1)
            written.append(ids)
            progress.advance(len(ids))
        texts += tokenizer.batch_decode(torch.cat(written, 1))
    return texts
