import asyncio
import inspect


class Blocking:
    """Gives the asynchronous client the synchronous one's interface."""

    def __init__(self, target, runner: asyncio.Runner) -> None:
        self._target = target
        self._runner = runner

    def __getattr__(self, name: str):
        return Blocking(getattr(self._target, name), self._runner)

    def __call__(self, *args, **options):
        async def finish():
            result = self._target(*args, **options)
            return await result if inspect.isawaitable(result) else [part async for part in result]

        return self._runner.run(finish())
