"""Paces and spoils matrix products: {"pace": seconds, "faults": [{"kind", "host", "device"}]}.

wrong, nan: one bit, or one NaN, in the product with the number `after`.
always_wrong, always_one_bit: one entry, or its lowest bit, in every product.
slow, fading: products take `factor` times the pace; always, or from the number `after` on.
"""

import time

from injection import after_import, is_here

KINDS = ("wrong", "nan", "always_wrong", "always_one_bit", "slow", "fading")
ENTRY = (37, 20)
AFTER = 10  # products; the burn's first result and its planted error come before


class Products:
    def __init__(self, settings):
        self._pace, self._count, self._due = settings.get("pace", 0), 0, 0
        self._faults = [fault for fault in settings.get("faults", ()) if is_here(fault)]

    def spoil(self, values, lowest_byte):
        """Changes a product in place, and waits until its time is up."""
        self._count += 1
        seconds = self._pace
        for fault in self._faults:
            kind, after = fault["kind"], fault.get("after", AFTER)
            if kind == "always_one_bit" or (kind == "wrong" and self._count == after):
                lowest_byte[ENTRY] ^= 1
            elif kind == "nan" and self._count == after:
                values[ENTRY] = float("nan")
            elif kind == "always_wrong":
                values[ENTRY] += 64
            elif kind == "slow" or (kind == "fading" and self._count >= after):
                seconds *= fault.get("factor", 2)
        # From when the last was due, so that a busy machine's late wake-ups do not add up.
        now = time.perf_counter()
        self._due = (self._due if now - self._due < seconds else now) + seconds
        time.sleep(max(self._due - now, 0))


def install(settings):
    for fault in settings.get("faults", ()):
        if fault["kind"] not in KINDS:
            raise SystemExit(f"HEALTH_FAULTS: there is no kind {fault['kind']}")
    after_import("torch", lambda torch: _patch_pytorch(torch, Products(settings)))
    after_import("tensorflow", lambda tf: _patch_tensorflow(tf, Products(settings)))


def _patch_pytorch(torch, products):
    real = torch.mm

    def mm(*arguments, **keywords):
        result = real(*arguments, **keywords)
        products.spoil(result, result.view(torch.uint8)[:, :: result.itemsize])
        return result

    torch.mm = mm


def _patch_tensorflow(tf, products):
    real = tf.matmul

    def spoiled(result):
        result = result.copy()
        products.spoil(result, result.view("uint8")[:, :: result.itemsize])
        return result

    def matmul(*arguments, **keywords):
        result = real(*arguments, **keywords)
        return tf.ensure_shape(tf.numpy_function(spoiled, [result], result.dtype), result.shape)

    tf.matmul = matmul
