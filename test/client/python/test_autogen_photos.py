import random

from autogen_agentchat.messages import MultiModalMessage
from autogen_core import Image
from PIL import Image as Picture

from coslate.autogen import CoslateAgent
from scripted_autogen import Model


async def test_a_photo_of_three_megapixels_is_kept_as_a_binary_file(join):
    photo = Image(Picture.frombytes("RGB", (2000, 1500), random.Random(1).randbytes(9_000_000)))
    me, seen = join("writer"), []

    class Seeing(Model):
        async def create(self, messages, **options):
            seen.append([part for one in messages for part in one.content if isinstance(part, Image)])
            return await super().create(messages, **options)

    task = MultiModalMessage(content=["What is this?", photo], source="ada")
    await CoslateAgent("writer", Seeing(), me).run(task=task)
    agent = CoslateAgent("writer", Seeing(), join("writer"))
    await agent.run(task="And its colour?")
    assert [[one.image.tobytes() == photo.image.tobytes() for one in prompt] for prompt in seen] == [[True], [True]]
    (file,) = await me.private.documents.list()
    assert (file.type, file.bytes > 9_000_000) == ("image/png", True)
    assert file.path in (await me.conversation().get())[0]["content"][1]["text"]

    await agent.model_context.clear()
    assert await me.private.documents.list() == []
