"""Any other encoder that `transformers` knows, behind the same call as the packed BERT."""

from pathlib import Path

import numpy as np
import torch
import xxhash
from torch import Tensor
from transformers import AutoModel

from bertgrams.encoder.packed_bert import weights_sample
from bertgrams.hub import load_whole
from bertgrams.text.ragged import Ragged


class StockModel:
    def __init__(self, folder: Path, depth: int, device: torch.device, dtype: torch.dtype) -> None:
        self.model = load_whole(AutoModel, folder, dtype=dtype).to(device)
        self.weights_hash = xxhash.xxh3_64()
        for name, weight in self.model.named_parameters():
            if "pooler" not in name:  # unused, and random when the checkpoint has none
                self.weights_hash.update(weights_sample(weight))
        self.depth, self.device = depth, device
        self.words = self.model.get_input_embeddings().weight.detach()
        self.width = self.model.config.hidden_size
        # Some families keep their first two positions for padding.
        self.max_tokens = getattr(self.model.config, "max_position_embeddings", 512) - 2

    def __call__(self, batch: Ragged, wanted: Tensor) -> Tensor:
        real = batch.padded(np.ones(len(batch.ids), bool))
        ids, mask = (torch.from_numpy(a).to(self.device) for a in (batch.padded(batch.ids), real))
        states = self.model(ids.long(), attention_mask=mask.long(), output_hidden_states=True)
        return states.hidden_states[self.depth][mask][wanted]
