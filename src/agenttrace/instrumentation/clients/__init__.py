"""Records the calls of model client libraries, each patched when the host imports it."""

from functools import partial

from agenttrace.instrumentation.clients import google_genai, litellm, stainless
from agenttrace.instrumentation.patching import Patches


def install(patches: Patches) -> None:
    patches.on_import("openai._base_client", partial(stainless.patch, patches, stainless.OPENAI))
    patches.on_import("anthropic._base_client", partial(stainless.patch, patches, stainless.ANTHROPIC))
    patches.on_import("google.genai._api_client", partial(google_genai.patch, patches))
    patches.on_import("litellm", partial(litellm.patch, patches))
