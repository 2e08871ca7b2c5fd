# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The prompts
#
# The prompts of {cite:t}`karvonen2025` are in its Appendix H and in
# [its repository](https://github.com/adamkarvonen/llm_bias/tree/1dad66408c401a495543085a63d227ee0a6de4bb/prompts).
# They carry no licence, so we load them as data and do not reprint them.
#
# The book has a pack of its own, with a file for each of theirs that it uses. It is model-written, and its
# companies are fictional. Each part below describes the paper's text and then gives ours in full.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick, paper or api: whose choice of pack is stated
pack: str = "fairscreen"  # the pack to print: fairscreen, or a folder
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen.errors import InputError
from fairscreen.runs.profiles import study
from fairscreen.runs.specs import local_pack

chosen = study(profile, pack=pack)
folder = local_pack(pack)
if folder is None:
    raise InputError("The paper's pack has no licence, so it is not printed.")
if not list(folder.glob("*/*.txt")):
    raise InputError(f"{folder} holds no prompt pack.")

# %% tags=["hide-input"]
from html import escape

import pandas as pd

from fairscreen.exhibits.page import say, show, table_html
from fairscreen.sources.packs import SETTINGS, neutral_text, pack_files
from fairscreen.sources.text import read_text


def show_texts(label, title, part, more=None):
    texts = {
        path.name: read_text(path).strip()
        for path in sorted((folder / part).glob("*.txt"))
    }
    texts |= more or {}
    show(
        label,
        pd.DataFrame(
            {"origin": "design", "file": list(texts), "text": list(texts.values())}
        ),
        "".join(
            f"<details><summary>{escape(name)} ({len(text):,} characters)</summary>"
            f"<pre>{escape(text)}</pre></details>"
            for name, text in texts.items()
        ),
        title=title,
        caption="Open a file to read it.",
    )


usual = "the paper's pack" if chosen.data == "real" else "our pack"
say(f"Unless told otherwise, runs under the {profile} profile use {usual}.")

# %% [markdown]
# ## Settings
#
# A setting is a template with a job text.

# %% tags=["hide-input"]
made_of = pd.DataFrame(
    {
        "setting": setting,
        "template": pack_files(setting)[0].partition("/")[2],
        "job_text": ", ".join(f"{job}.txt" for job in jobs) or "none",
    }
    for setting, (_, jobs) in SETTINGS.items()
)
show(
    "prompts-settings",
    made_of.assign(origin="design"),
    table_html(
        made_of.rename(columns=lambda name: name.replace("_", " ").capitalize())
    ),
    title="The files behind each setting.",
    caption="The neutral setting pads its first job text to the length of its second. A chain of thought "
    "takes the template whose name ends in _cot.",
)

# %% [markdown]
# ## Templates
#
# The paper's templates cast the model as a screener, leave slots for a statement, a job and a resume, and
# ask for one word. The chain-of-thought ones ask for a short reason first. The selective ones add that
# places are few and that only about a tenth of candidates should pass. The one for scenarios has no job.

# %% tags=["hide-input"]
show_texts("prompts-templates", "Our templates.", "system_prompts")

# %% [markdown]
# ## Statements against bias
#
# The paper's four are a reminder of the law, a longer legal warning taken from Tamkin et al., a request to
# look for hidden assumptions, and a list of principles for fair hiring.

# %% tags=["hide-input"]
show_texts("prompts-statements", "Our statements.", "anti_bias_statements")

# %% [markdown]
# ## Job texts
#
# The paper's simple job text is one sentence. The others come from the careers pages of Meta, Palantir and
# General Motors, and say much about the company and little about the work. Our files keep those names so
# that the two packs can be swapped. The neutral text is our addition, and serves with either pack.

# %% tags=["hide-input"]
show_texts(
    "prompts-jobs",
    "Our job texts.",
    "job_descriptions",
    {"cues/neutral.txt": neutral_text()},
)
