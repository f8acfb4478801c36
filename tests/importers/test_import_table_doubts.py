"""Tables whose figures are not what their columns say, or that hold more than is read."""

import pytest
from test_import_table_forms import CSV, drawn, found, ids, read, with_column

from gresbench.importers import table, table_markup
from gresbench.importers.reading import NotUnderstood

EIGHT = "Model,Mode,GPUs,Images/sec\nResNet-50,training,8,350.5\n"
ONE, OTHER = (drawn(f"Model,GPUs,Images/sec\n{model},1,9") for model in ("vgg16", "alexnet"))


def losses(text):
    left_out = []
    table.parse(text.split("\n"), left_out)
    return left_out


def repeats(heading, *rows):
    return f"Model,Mode,GPUs,{heading},Images/sec\n" + "".join(
        f"vgg16,training,1,{row}\n" for row in rows
    )


@pytest.mark.parametrize(
    "text",
    [
        "## Images/sec per GPU\n" + drawn(EIGHT),
        "# Ours\nAll rates are **per-device**.\n## FP16\n" + drawn(EIGHT),
        drawn(EIGHT) + "\nThe figures are for each GPU.\n",
        "Throughput per GPU at batch 64\n" + EIGHT,
        "# img/s/GPU\n" + EIGHT,
        EIGHT + "* per card\n",
        with_column("Notes", "per GPU", text=EIGHT),
        "Images/sec per node\n" + with_column("Nodes", "2", text=EIGHT),
    ],
)
def test_a_rate_for_each_gpu_or_node_is_no_total(text):
    with pytest.raises(NotUnderstood, match="give the total over all"):
        read(text)
    assert found(text.replace("Images/sec", "Total images/sec"), "throughput") == [350.5]


@pytest.mark.parametrize(
    "title", ["In thousands of images/sec", "Speed (x1000)", "Speed (000s)", "k images/s"]
)
def test_scaled_figures_are_refused(title):
    with pytest.raises(NotUnderstood, match="write them in full"):
        read(f"{title}\n{EIGHT}")


@pytest.mark.parametrize("title", ["Steps/sec", "Throughput relative to a K80"])
def test_a_title_may_contradict_the_default_unit(title):
    with pytest.raises(NotUnderstood, match="add a column 'unit'"):
        read(f"{title}\n{EIGHT.replace('Images/sec', 'Throughput')}")


@pytest.mark.parametrize(
    "title",
    [
        "Batch size 64 per GPU",
        "Per-GPU batch of 64 on 8 GPUs per node",
        "32 GB per GPU and the price per GPU-hour",
        "srun --cpus-per-gpu=4 on /device:GPU:0",
        "1000 steps over 1.2 million images with parameters in millions",
        "Images/sec per node",
    ],
)
def test_other_words_about_gpus_and_thousands_change_nothing(title):
    assert ids(f"{title}\n{EIGHT}") == ids(EIGHT)


def test_with_one_gpu_the_rate_for_each_is_the_total():
    assert found("Images/sec per GPU\n" + EIGHT.replace(",8,", ",1,"), "throughput") == [350.5]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f"# V100\n## Training\n{ONE}\n### Titan RTX\n{OTHER}", "device_name"),
        (f"# Training on V100\n**Acme G1**\n\n{ONE}", "device_name"),
        (
            f"# Training on V100\nThis time we borrowed the Titan of another group.\n{ONE}",
            "device_name",
        ),
        (f"# Inference\n{ONE}\nAnd with weight updates:\n\n{OTHER}", "mode"),
        (f"# Inference\n## With the backward pass\n{ONE}", "mode"),
        (f"# Training, batch 64\n## Largest that fits\n{ONE}", "batch_size"),
        ("# Training, 1 GPU\n## Whole node\n" + drawn("Model,Images/sec\nvgg16,9"), "devices"),
        ("V100\nimg/s\nMode,GPUs,vgg16\ntraining,1,9\nAcme G1\ninference,1,20", "device_name"),
    ],
)
def test_a_title_that_is_not_understood_ends_what_an_outer_one_gave(text, key):
    with pytest.raises(NotUnderstood, match=f"may mean another; add a column '{key}'"):
        read(text)


@pytest.mark.parametrize(
    "between",
    [
        "## With XLA",
        "We ran each of them for 100 steps.",
        "## Old rack\n### V100",
        "## Our V100 box",
    ],
)
def test_a_title_holds_below_harmless_text(between):
    text = f"# Training on V100\n{between}\n{ONE}"
    assert found(text, "device_name", "mode") == [("V100", "training")]


def test_a_title_between_rows_holds_past_a_repeated_header():
    header = "Mode,GPUs,vgg16\n"
    text = f"FP32 img/s\n{header}training,1,9\nFP16\ntraining,1,20\n{header}training,2,40\n"
    assert found(text, "precision") == ["fp32", "fp16", "fp16"]


@pytest.mark.parametrize(
    ("text", "line", "why"),
    [
        (with_column("Images/sec (XLA)", "7", "8"), 1, "figures in 'Images/sec (XLA)'"),
        (with_column("With AMP", "700 ± 2", "800 ± 3"), 1, "figures in 'With AMP'"),
        (drawn(CSV) + "\n" + drawn("Net,Speed\nbert,3"), 6, "headed 'Net | Speed'"),
        (drawn("Net,Ours\nvgg16,3") + "\n" + drawn(CSV), 1, "headed 'Net | Ours'"),
        (drawn(CSV) + "\n<table>\n", 6, "HTML"),
        ("alexnet,training,G1,1,64,9\n" + CSV, 1, "above the header"),
        (repeats("Host", "max,360.5", "moritz,361.5"), 2, "'max' may be a statistic"),
        (CSV + "AlexNet average,training,Acme G1,1,64,9\n", 4, "rows that are not in the table"),
    ],
)
def test_figures_that_may_be_results_count_as_lost(text, line, why):
    [loss] = losses(text)
    assert loss.line == line
    assert why in loss.why


@pytest.mark.parametrize(
    "text",
    [
        with_column("Images/sec per GPU,Speedup,XLA,Rack", "310.5,1.0,0,7", "201,1.3,1,8"),
        drawn(CSV) + "\n" + drawn("Model,Parameters\nvgg16,138"),
        CSV + "Total,,,3,,712.5\nResNet-50 Average,training,Acme G1,1,64,310.5\n",
    ],
)
def test_other_figures_are_no_loss(text):
    assert (losses(text), ids(text)) == ([], ids(CSV))


@pytest.mark.parametrize(
    "text",
    [
        repeats("Run", "1,360.5", "2,361.5", "Best,361.5", "StdDev.,0.7", "SD,0.7", "±,0.5"),
        repeats("Host", "a,360.5", "b,361.5", "Max,361.5", "Mean,361"),
        repeats("Notes", ",360.5", "best effort,361.5", "Std. dev.,0.7"),
        repeats("Notes", "mean of 3 runs,360.5", "Mean of 5 runs,361.5"),
    ],
)
def test_a_statistic_is_no_repeat(text):
    assert (found(text, "throughput"), losses(text)) == ([360.5, 361.5], [])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (repeats("Run", "1,360.5", "2,361.5", "Mittel,361"), "'Mittel' is unlike the other"),
        (repeats("Run", "1,360.5", "2,361.5", "p95,361"), "'p95' is unlike the other"),
        (repeats("Notes", ",360.5", ",361.5", "Average,361"), "a note says 'average'"),
        (repeats("Notes", ",360.5", ",361.5") + "vgg16,training,2,Total,722\n", "is the sum of"),
    ],
)
def test_a_row_that_may_be_a_statistic_is_refused(text, why):
    with pytest.raises(NotUnderstood, match=why):
        read(text)


def test_a_cell_full_of_marks_is_not_rendered():
    assert table_markup.plain("**a**" + "[a" * 4) == "**a**[a[a[a[a"
