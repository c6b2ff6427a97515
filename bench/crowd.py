"""10,000 users stream from `memory_agent` for five minutes, with a 1 s model and 10 s of think time.

The server, the simulator and the load generator share the cores. There is no peer: the figures are targets.
"""

import statistics

from bench import ours
from bench.plan import Plan
from bench.report import Row, at_most
from tools.servers import model_env, serve, simulate_model

USERS = 10_000
MODEL_MILLISECONDS = 1000
THINK_SECONDS = 10
BUDGET_MEBIBYTES = 1024


def run(plan: Plan) -> list[Row]:
    users, seconds = plan.size(USERS), 15 if plan.quick else 300
    shape = ["--users", str(users), "--think", str(THINK_SECONDS), "--duration", str(seconds)]
    settings = plan.new_folder() / "respool.toml"
    with simulate_model("--latency-ms", str(MODEL_MILLISECONDS)) as model:
        embedder = f'[embedder]\nbase_url = "{model.url}"\nmodel = "simulated"\n'
        budget = f"memory_budget_mb = {BUDGET_MEBIBYTES}\n"
        settings.write_text(f"{budget}[models.default]\nconcurrency = 8192\n{embedder}")
        with serve(plan.new_folder(), "--config", settings, env=model_env(model)) as server:
            report = ours.load_report(server, *shape, "--graph", "memory_agent", "--stream", "messages-tuple")

    def median_of(figure: str, start: float, end: float) -> float:
        samples = [sample for sample in report["server"] if start <= sample["time"] / seconds <= end]
        return float(statistics.median(sample[figure] for sample in samples))

    first_token = report["first_token"]
    return [
        Row(f"Turns a second of {users:,} users who think", [report["turns_per_second"]]),
        Row("Added to the model's first token, median, ms", [first_token["p50_ms"] - MODEL_MILLISECONDS]),
        Row(
            "Added to the model's first token, p99, ms",
            [first_token["p99_ms"] - MODEL_MILLISECONDS],
            target=at_most(50),
            note=f"over {report['turns']:,} turns with no error or loss. The embedder is the simulator's.",
        ),
        Row("Cores that the server used", [median_of("cores", 0.2, 1)]),
        Row("Its heap in the last fifth, MB", [median_of("heap_mb", 0.8, 1)]),
        Row(
            "That heap over the heap in the middle fifth",
            [median_of("heap_mb", 0.8, 1) / median_of("heap_mb", 0.4, 0.6)],
            target=at_most(1.1),
        ),
    ]
