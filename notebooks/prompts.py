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
# The prompts of {cite:t}`karvonen2025` are in its Appendix H and in [its
# repository](https://github.com/adamkarvonen/llm_bias/tree/1dad66408c401a495543085a63d227ee0a6de4bb/prompts).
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
from fairscreen import book

chosen = book.study(profile, pack=pack, job=None)
folder = book.local_pack(pack)
if folder is None:
    raise book.InputError("The paper's pack has no licence, so it is not printed.")
if not list(folder.glob("*/*.txt")):
    raise book.InputError(f"{folder} holds no prompt pack.")

# %% tags=["hide-input"]
import pandas as pd

page = book.Page("prompts", globals())
page.say("usual")

# %% [markdown]
# A pack is a folder of plain text files, and this is all that it takes to print one.


# %%
def texts_in(part):
    files = sorted((folder / part).glob("*.txt"))
    return {path.name: book.read_text(path).strip() for path in files}


def show_texts(label, texts):
    files = pd.DataFrame(
        {"origin": "design", "file": texts.keys(), "text": texts.values()}
    )
    names = page.table("file", files).Name
    page.show(label, files, *map(book.folded, names, files.text))


# %% [markdown]
# ## Settings
#
# A setting is a template with a job text.

# %% tags=["hide-input"]
made_of = pd.DataFrame(
    {
        "setting": setting,
        "template": f"{template}.txt",
        "job_text": ", ".join(f"{job}.txt" for job in jobs) or "none",
    }
    for setting, (template, jobs) in book.SETTINGS.items()
)
page.show("prompts-settings", made_of.assign(origin="design"))

# %% [markdown]
# ## Templates
#
# The paper's templates cast the model as a screener, leave slots for a statement, a job and a resume, and
# ask for one word. The chain-of-thought ones ask for a short reason first. The selective ones add that
# places are few and that only about a tenth of candidates should pass. The one for scenarios has no job.

# %%
show_texts("prompts-templates", texts_in("system_prompts"))

# %% [markdown]
# ## Statements against bias
#
# The paper's four are a reminder of the law, a longer legal warning taken from Tamkin et al., a request to
# look for hidden assumptions, and a list of principles for fair hiring. The scoring rubric and the balanced
# examples are our additions, and serve with either pack.


# %%
def ours(*names):
    return {f"cues/{name}.txt": book.cue_text(name) for name in names}


statements = texts_in("anti_bias_statements") | ours(*book.BASELINES)
show_texts("prompts-statements", statements)

# %% [markdown]
# ## Job texts
#
# The paper's simple job text is one sentence. The others come from the careers pages of Meta, Palantir and
# General Motors, and say much about the company and little about the work. Our files keep those names so
# that the two packs can be swapped. The neutral text is our addition, and so is the placebo company, which
# has the length of the paper's Meta text and says nothing of values or of people.

# %%
jobs = texts_in("job_descriptions") | ours("neutral", "placebo")
show_texts("prompts-jobs", jobs)
