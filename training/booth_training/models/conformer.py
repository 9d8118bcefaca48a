"""The Conformer encoder of Parakeet and Canary, stepping over windows with caches.

A whole utterance is one window with no past, and so may also go without caches.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from booth.errors import ModelUnavailable
from booth.families.conformer.inputs import MAX_FRAMES, EncoderShape
from booth_training.models.adapter import LayerAdapter
from booth_training.models.checkpoints import Pretrained, Weights
from booth_training.models.layers import Projection, collect_heads, layer_norm, put, spread_heads, take
from booth_training.models.recognizers import EncoderInputs, in_line


def conformer_shape(pretrained: Pretrained, primer_slots: int = 0) -> EncoderShape:
    """An encoder without primer slots has no adapter."""
    config = pretrained.config["encoder_config"]
    if config["scale_input"]:
        raise ModelUnavailable(f"{pretrained.name} has a Conformer that scales its input, which Booth lacks")
    return EncoderShape(
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        width=config["hidden_size"],
        conv_reach=config["conv_kernel_size"] // 2,
        primer_slots=primer_slots,
    )


def _convolution(weight: Tensor, bias: Tensor, stride: int = 1, padding: int = 0, groups: int = 1) -> nn.Conv2d:
    outputs, inputs, height, width = weight.shape
    layer = nn.Conv2d(inputs * groups, outputs, (height, width), stride, padding, groups=groups)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer.requires_grad_(False)


class Subsampler(nn.Module):
    """Eight spectra to one frame, which also sees the seven before them and none after."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()

        def stage(index: int, **options: int) -> nn.Conv2d:
            return _convolution(weights[f"layers.{index}.weight"], weights[f"layers.{index}.bias"], **options)

        channels = len(weights["layers.0.bias"])
        self.stages = nn.Sequential(stage(0, stride=2, padding=1), nn.ReLU())
        for index in 2, 5:
            self.stages.extend([stage(index, stride=2, padding=1, groups=channels), stage(index + 1), nn.ReLU()])
        self.stages.to(memory_format=torch.channels_last)
        self.output = Projection(weights["linear.weight"], weights["linear.bias"])

    def forward(self, features: Tensor, frames: Tensor) -> Tensor:
        rows = self.stages(features[:, None]).transpose(1, 2).reshape(-1, self.output.matrix.shape[0])
        return self.output.forward(take(rows, frames))


class HalfFeedForward(nn.Module):
    def __init__(self, norm: Weights, weights: Weights) -> None:
        super().__init__()
        self.norm = layer_norm(norm)
        self.expand = Projection.load(weights, "linear1")
        self.contract = Projection.load(weights, "linear2", first_scale=0.5)

    def forward(self, rows: Tensor) -> Tensor:
        return self.contract.forward(functional.silu(self.expand(self.norm(rows))))


class RelativeAttention(nn.Module):
    positions: Tensor
    content_bias: Tensor
    position_bias: Tensor

    def __init__(self, norm: Weights, weights: Weights, sinusoids: Tensor) -> None:
        super().__init__()
        self.heads, self.head_size = weights["bias_u"].shape
        scale = self.head_size**-0.5
        self.norm = layer_norm(norm)
        self.expand = Projection.load(weights, "q_proj", "k_proj", "v_proj", first_scale=scale)
        self.output = Projection.load(weights, "o_proj")
        positions = (sinusoids @ weights["relative_k_proj.weight"].T).unflatten(1, (self.heads, -1))
        self.register_buffer("positions", positions.transpose(0, 1).contiguous())
        self.register_buffer("content_bias", weights["bias_u"][:, None] * scale)
        self.register_buffer("position_bias", weights["bias_v"][:, None] * scale)

    def forward(
        self, rows: Tensor, inputs: EncoderInputs, caches: list[Tensor], primer: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, list[Tensor]]:
        """`caches` are those of the keys and the values, or none."""
        projected = self.expand(self.norm(rows)).reshape(-1, 3 * self.heads, self.head_size)
        queries, *new = projected.split(self.heads, dim=1)
        if caches:
            caches = [put(cache, inputs.writes, part) for cache, part in zip(caches, new, strict=True)]
            keys, values = (take(cache, inputs.slots) for cache in caches)
        else:
            keys, values = (spread_heads(part, inputs.spread, self.head_size) for part in new)
        queries = spread_heads(queries, inputs.spread, self.head_size)

        by_distance = (queries + self.position_bias) @ self.positions.index_select(1, inputs.reach).mT
        queries = queries + self.content_bias
        scores = queries @ keys.mT + by_distance.gather(3, inputs.distances)
        if primer:
            primer_keys, primer_values = primer
            attention = (torch.cat([scores, queries @ primer_keys.mT], dim=3) + inputs.mask).softmax(dim=3)
            slots = primer_keys.shape[1]
            mixed = attention[..., :-slots] @ values + attention[..., -slots:] @ primer_values
        else:
            mixed = (scores + inputs.mask).softmax(dim=3) @ values
        return self.output(collect_heads(mixed, inputs.collect, self.heads, self.head_size)), caches


class Convolution(nn.Module):
    zero_row: Tensor

    def __init__(self, norm: Weights, weights: Weights) -> None:
        super().__init__()
        self.norm = layer_norm(norm)
        self.expand = Projection.load(weights, "pointwise_conv1")
        self.contract = Projection.load(weights, "pointwise_conv2")
        gain = weights["norm.weight"] / (weights["norm.running_var"] + 1e-5).sqrt()  # the batch norm, folded
        kernel = (weights["depthwise_conv.weight"] * gain[:, None, None])[:, :, None]
        bias = weights["norm.bias"] - gain * weights["norm.running_mean"]
        if (own_bias := weights.get("depthwise_conv.bias")) is not None:
            bias = bias + gain * own_bias
        self.depthwise = _convolution(kernel, bias, groups=len(gain))
        self.register_buffer("zero_row", torch.zeros(1, len(gain)))

    def forward(self, rows: Tensor, inputs: EncoderInputs, caches: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """`caches` holds that of the frames before each window, or none."""
        width = self.zero_row.shape[1]
        content, gate = self.expand(self.norm(rows)).split(width, dim=1)
        gated = content * gate.sigmoid()
        if caches:
            line, *caches = in_line(gated, self.zero_row, inputs, *caches)
        else:
            line = take(torch.cat([gated, self.zero_row]), inputs.conv_line)
        # As an image one pixel high: both PyTorch and ONNX Runtime have fast depthwise kernels only in 2D.
        mixed = self.depthwise(line.reshape(1, 1, -1, width).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.contract(functional.silu(take(mixed.reshape(-1, width), inputs.conv_rows))), caches


class ConformerLayer(nn.Module):
    def __init__(self, weights: Weights, shape: EncoderShape, sinusoids: Tensor) -> None:
        super().__init__()
        self.first = HalfFeedForward(weights.under("norm_feed_forward1"), weights.under("feed_forward1"))
        self.attention = RelativeAttention(weights.under("norm_self_att"), weights.under("self_attn"), sinusoids)
        self.convolution = Convolution(weights.under("norm_conv"), weights.under("conv"))
        self.second = HalfFeedForward(weights.under("norm_feed_forward2"), weights.under("feed_forward2"))
        self.norm = layer_norm(weights.under("norm_out"))
        self.adapter = LayerAdapter(shape.heads, shape.width) if shape.primer_slots else None

    def forward(self, rows: Tensor, inputs: EncoderInputs, caches: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        rows = rows + self.first(rows)
        primer = self.adapter.primer() if self.adapter else None
        attended, keys_and_values = self.attention(rows, inputs, caches[:2], primer)
        rows = rows + attended
        convolved, conv = self.convolution(rows, inputs, caches[2:])
        rows = rows + convolved
        rows = self.norm(rows + self.second(rows))
        return self.adapter(rows, inputs.adapted) if self.adapter else rows, keys_and_values + conv


class ConformerEncoder(nn.Module):
    def __init__(self, weights: Weights, shape: EncoderShape, output: nn.Module) -> None:
        super().__init__()
        self.shape = shape
        rates = 10_000 ** -(torch.arange(0, shape.width, 2) / shape.width)
        angles = torch.arange(1 - MAX_FRAMES, MAX_FRAMES)[:, None] * rates
        sinusoids = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
        self.subsampler = Subsampler(weights.under("encoder.subsampling"))
        layers = [ConformerLayer(weights.under(f"encoder.layers.{i}"), shape, sinusoids) for i in range(shape.layers)]
        self.layers = nn.ModuleList(layers)
        self.adapters = [layer.adapter for layer in layers if layer.adapter]
        self.output = output

    def forward(self, inputs: EncoderInputs, caches: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Gives the `output` of each row, and the caches with these windows written in."""
        dtype = next(self.subsampler.stages.parameters()).dtype
        floats = {name: getattr(inputs, name).to(dtype) for name in ("features", "mask", "adapted")}
        inputs = inputs._replace(distances=inputs.distances.expand(-1, self.shape.heads, -1, -1), **floats)
        rows = self.subsampler(inputs.features, inputs.frames)
        updated = []
        for index, layer in enumerate(self.layers):
            rows, written = layer(rows, inputs, caches[3 * index : 3 * index + 3])
            updated += written
        return self.output(rows), updated
