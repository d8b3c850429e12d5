"""sGameSolver tables."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from examples import assert_close, masked, random
from files import assert_describes, described, load_text, sample

import jaxbr as br
from jaxbr.games import listing
from jaxbr.io import delimited, sheets
from jaxbr.io import workbook as xlsx

CLEAN = """\
state,a_p1,a_p2,u_p1,u_p2,to_state
delta,,,0.9,0.9,
NA,01,go,1.5,-1.5,"NA: 1/3, 01: 1/3, 1: 1/3"
NA,01,None,-2,2,01
NA,1,go,0.25,-0.25,"1: 0.5"
NA,1,None,0,0,
01,,,1,-1,1
1,,,-1,1,NA
"""
PHI = """\
phi_1,u_p2,note,a_p2,phi_NA,state,a_p1,phi_01,u_p1
0.333,-1.5,thirds,go,0.333,NA,01,0.333,1.5
,2,,None,,NA,01,1,-2
1,-1,,,0,01,,0,1
,0.9,,,,delta,,,0.9
50%,-0.25,,go,0,NA,1,0,1/4
0,0,,None,0,NA,1,0,0
0,1,,,1,1,,0,-1
"""
GAME = {
    ("NA", "01", "go"): (1.5, {"NA": 1 / 3, "01": 1 / 3, "1": 1 / 3}),
    ("NA", "01", "None"): (-2, {"01": 1}),
    ("NA", "1", "go"): (0.25, {"1": 0.5, "finished": 0.5}),
    ("NA", "1", "None"): (0, {"finished": 1}),
    ("01", "wait", "wait"): (1, {"1": 1}),
    ("1", "wait", "wait"): (-1, {"NA": 1}),
    ("finished", "wait", "wait"): (0, {"finished": 1}),
}


def cells(text):
    return list(csv.reader(io.StringIO(text)))


def joined(separator):
    return "\n".join(separator.join(row) for row in cells(CLEAN))


SAVED = {
    "clean": CLEAN,
    "phi columns in any order": PHI,
    "semicolons and decimal commas": joined(";").replace("1/3", "0.333").replace(".", ","),
    "tabs": joined("\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and empty rows": "Guards; version 2\n\nAuthor,me\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "spaces": joined(" ; "),
    "spaces before quotes": CLEAN.replace(',"', ', "'),
    "capitals": CLEAN.replace("state,a_p1", "State,A_P1").replace("delta", "DELTA"),
    "one name in other case": CLEAN.replace("NA,1,None", "na,1,NONE").replace("1,NA\n", "1,Na\n"),
    "braces and quotes": CLEAN.replace('"1: 0.5"', '"{""1"": 0.5,}"'),
    "repeated target": CLEAN.replace('"1: 0.5"', '"1:0.25,1:0.25"'),
    "typeset minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_is_the_clean_game(text, tmp_path):
    game = load_text(tmp_path, text)
    assert (game.discount, game.names.states) == (0.9, ("NA", "01", "1", "finished"))
    assert_describes(game, GAME)


def workbook(text):
    book = openpyxl.Workbook()
    for row in cells(text):
        book.active.append([float(x) if x in ("1", "-2", "0.9", "1.5") else x for x in row])
    return book


@pytest.mark.parametrize("text", [CLEAN, PHI], ids=["to_state", "phi"])
def test_a_workbook_and_a_frame_give_the_same_game(text, tmp_path):
    book = workbook(text)
    book.active.insert_rows(0, 2)
    book.create_sheet("notes", 0).append(["version", 2])
    book.save(tmp_path / "game.xlsx")
    assert_describes(br.load(tmp_path / "game.xlsx"), GAME)
    frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, na_values="")
    assert_describes(br.load(frame), GAME)
    assert_describes(br.load(frame.set_index(["state", "a_p1"])), GAME)


def test_merged_cells_count_in_each_row_and_error_cells_are_not_empty(tmp_path):
    book, path = workbook(CLEAN), tmp_path / "game.xlsx"
    book.active.merge_cells("A3:A6")
    book.save(path)
    assert_describes(br.load(path), GAME)
    book.active["F4"] = "#REF!"
    book.save(path)
    with pytest.raises(ValueError, match="row 4: to_state has '#REF!'"):
        br.load(path)


def test_a_formula_that_was_never_calculated_is_not_taken_for_empty(tmp_path):
    book = workbook(CLEAN)
    book.active["F4"] = "=A7"
    book.save(tmp_path / "game.xlsx")
    with pytest.raises(ValueError, match="the formula in F4 was never calculated"):
        br.load(tmp_path / "game.xlsx")


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    book, path = workbook(CLEAN), tmp_path / "game.xlsx"
    book.copy_worksheet(book.active)["D2"] = "x"
    book.save(path)
    with pytest.raises(ValueError, match=r"choose a sheet .* from Sheet, Sheet Copy"):
        br.load(path)
    assert_describes(br.load(path, sheet="Sheet"), GAME)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-2,2", "-2,3", "row 4: the game is not zero-sum.* -2 and 3 sum to 1, but those of row 3"),
        ("-2,2", "-2,2.000000001", "row 4: the game is not zero-sum"),
        ("-2,2", ",2", "row 4, u_p1: a number is missing"),
        ("-2,2", "-2,nan", "row 4, u_p2: 'nan' is not a finite number"),
        ("-2,2", "-2_0,2_0", "'-2_0' is not a finite number"),
        ("-2,2", '"-2,000","2,000"', "row 4: -2,000 could have decimals or a thousands"),
        ("1: 0.5", "1: 1.5, 01: -0.5", r"row 5: the probability 1.5 is outside \[0, 1\]"),
        ("1: 0.5", "1: 0.5, 01: 0.6", "row 5: the probabilities sum to 1.1, which is more than 1"),
        ("1/3", "0.33", "row 3: .* sum to 0.99, which could be rounding or a chance"),
        ("1: 0.5", "1: 0.333, 01: 0.666", "row 5: .* could be rounding"),
        ("1: 0.5", "2: 0.5", "row 5: to_state has '2', which is not a state"),
        ("1: 0.5", "1: half", "row 5, to_state: 'half' is not a finite number"),
        ("1: 0.5", "1: 0.5 01: 0.5", "row 5: to_state has"),
        ('"1: 0.5"', "1: 0.5, 01: 0.5", "row 5: '01: 0.5' is in a column with no heading"),
        (
            "NA,1,None",
            "NA,1,go",
            "row 6: state 'NA' with the actions '1' and 'go' is also in row 5",
        ),
        ("NA,1,None,0,0,\n", "", "nothing is given for state 'NA' with the actions '1' and 'None'"),
        ("NA,1,None", ",1,None", "row 6: the state is missing"),
        ("NA,1,None", "NA,,None", "row 6: an action is missing"),
        ("NA,1,", "na,1,", "row 5: 'na' could be a state of its own, or 'NA'"),
        ("0.9,0.9", "0.9,0.8", "row 2, the discount: the players have 0.9 and 0.8"),
        ("0.9,0.9", "1,1", "the discount is 1"),
        ("delta,,,0.9,0.9,\n", "", "there is no discount"),
        ("01,,,", "delta,,,", "rows 2 and 7 both have the state 'delta'"),
        ("u_p2", "u_p3", "row 1: each of exactly two players"),
        ("u_p2", "U_P1", "row 1: there are two columns 'U_P1'"),
        ("to_state", "to_state,phi_1", "either a column 'to_state' or"),
    ],
)
def test_a_fault_is_named_with_its_row(old, new, message, tmp_path):
    with pytest.raises(ValueError, match=f"game.csv: .*{message}"):
        load_text(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("01,1,-2", "01,,-2", "row 3, phi_1: the cell is empty and the row sums to less than 1"),
        ("phi_01", "chance", "the state '01' needs one column phi_01"),
        ("note", "phi_2", "phi_2 is for a state with no rows"),
    ],
)
def test_a_fault_in_the_phi_columns_is_named(old, new, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load_text(tmp_path, PHI.replace("thirds", "").replace(old, new))


@pytest.mark.parametrize(
    ("typed", "ending"),
    [
        ("1: 0.999", 0.001),
        ("1: 0.9999999", 1e-7),
        ("1: 0.495, 01: 0.495", 0.01),
        ("1: .3, 01: .6", 0.1),
    ],
)
def test_a_small_chance_of_ending_is_not_taken_for_rounding(typed, ending, tmp_path):
    after = described(load_text(tmp_path, CLEAN.replace("1: 0.5", typed)))["NA", "1", "go"][1]
    assert after["finished"] == pytest.approx(ending, rel=1e-8)


def test_a_constant_sum_must_be_zero_if_the_game_can_end(tmp_path):
    table = "state,a_1,a_2,u_1,u_2,to_state\ns,a,b,3,1,s\ns,a,c,0,4,"
    assert load_text(tmp_path, table + "s", discount=0.5).rewards.tolist() == [[[3, 0]]]
    with pytest.raises(ValueError, match="sum to 4, but the game can end"):
        load_text(tmp_path, table, discount=0.5)


@pytest.mark.parametrize(("first", "second"), [("kicker", "goalie"), ("r", "c")])
def test_players_whose_names_give_no_order_need_columns_that_do(first, second, tmp_path):
    table = f"state,a_{first},a_{second},u_{first},u_{second},to_state\ns,l,r,1,-1,s"
    assert load_text(tmp_path, table, discount=0).rewards.item() == 1
    for order in (0, 2, 1, 3, 4, 5), (5, 4, 3, 2, 1, 0):
        moved = "\n".join(",".join(row[i] for i in order) for row in cells(table))
        with pytest.raises(ValueError, match=r"row 1: either .* could be the row player"):
            load_text(tmp_path, moved, discount=0)
        renamed = moved.replace(f"_{first},", "_row,")
        assert load_text(tmp_path, renamed, discount=0).rewards.item() == 1


def test_an_unquoted_list_does_not_vanish_into_a_column_of_notes(tmp_path):
    table = CLEAN.replace("to_state", "to_state,note")
    assert_describes(load_text(tmp_path, table.replace('0.5"', '0.5",odds: 2')), GAME)
    with pytest.raises(ValueError, match=r"row 5: '01: 0.5' looks like the rest of to_state"):
        load_text(tmp_path, table.replace('"1: 0.5"', "1: 0.5, 01: 0.5"))


@pytest.mark.parametrize("typed", ["1: 0,5", "1: 1,5%", "1: 0,25; 01: 0", "NA: 0.25; 1: 0,5"])
def test_an_unquoted_decimal_comma_does_not_vanish_into_a_column_of_notes(typed, tmp_path):
    table = CLEAN.replace("to_state", "to_state,note")
    with pytest.raises(ValueError, match=r"row 5: .* looks like the rest of to_state"):
        load_text(tmp_path, table.replace('"1: 0.5"', typed))
    numbered = table.replace("2,01\n", "2,01: 1,7\n").replace('0.5"', '0.5",8')
    assert_describes(load_text(tmp_path, numbered), GAME)


def test_one_grouped_number_shows_what_the_others_mean(tmp_path):
    table = CLEAN.replace("1.5,-1.5", '"1,000.5","-1,000.5"').replace("-2,2", '"-2,000","2,000"')
    assert load_text(tmp_path, table).rewards[0, 0].tolist() == [1000.5, -2000]


def test_an_unquoted_decimal_comma_in_the_last_phi_column_is_refused(tmp_path):
    table = "state,a_1,a_2,u_1,u_2,phi_s,note\ns,a,b,1,-1,"
    with pytest.raises(ValueError, match="row 2, phi_s: 0 and the next cell could be 0,5"):
        load_text(tmp_path, table + "0,5", discount=0.5)
    game = load_text(tmp_path, table + "0.0,5", discount=0.5)
    assert described(game)["s", "a", "b"] == (1, {"finished": 1})


@pytest.fixture
def short_blocks(monkeypatch):
    for module in delimited, sheets, xlsx:
        monkeypatch.setattr(module, "BLOCK", 2)
    monkeypatch.setattr(sheets, "TOP", 4)
    monkeypatch.setattr(listing, "_RUN", 3)


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_where_the_blocks_end_makes_no_difference(text, short_blocks, tmp_path):
    assert_describes(load_text(tmp_path, text), GAME)


@pytest.mark.parametrize("text", [CLEAN, PHI], ids=["to_state", "phi"])
def test_workbooks_and_frames_come_in_blocks_too(text, short_blocks, tmp_path):
    workbook(text).save(tmp_path / "game.xlsx")
    assert_describes(br.load(tmp_path / "game.xlsx"), GAME)
    assert_describes(br.load(pd.DataFrame(cells(text)[1:], columns=cells(text)[0])), GAME)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("x,,,1,-1,y", "row 9: to_state has 'y'"),
        ("x,,,1,-1,x: 2", "row 9: the probability 2"),
        ("x,,,1,?,x", "row 9, u_p2"),
        ('x,,,"1,000",-1,x', "row 9: 1,000 could have decimals"),
        ("Total,,,-0.25,0.25,", "row 9: this could be a state or a total"),
        ("delta,,,0.9,0.9,", "rows 2 and 9"),
    ],
)
def test_a_fault_in_a_later_block_is_named_with_its_row(last, message, short_blocks, tmp_path):
    with pytest.raises(ValueError, match=message):
        load_text(tmp_path, CLEAN + last)


def test_a_state_named_like_the_discount_waits_for_the_real_row(short_blocks, tmp_path):
    rows = "".join(f"Delta,{a},b,1,-1,Delta\n" for a in range(6))
    game = load_text(tmp_path, f"state,a_1,a_2,u_1,u_2,to_state\n{rows}delta,,,0.5,0.5,")
    assert (game.names.states, game.num_actions, game.discount) == (("Delta",), (6, 1), 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rps_phi.csv", "rps_to_state.csv", "rps_to_state.xlsx"])
def test_sgamesolvers_own_example_has_its_values(name):
    game = br.load(sample(f"sgamesolver/{name}"))
    assert_close(br.solve(game).values / (1 - 0.95), np.array([0, 1 / 9, -1 / 9]))


def test_tables_written_by_sgamesolver_load_or_are_refused():
    game = br.load(sample("sgamesolver/random_10x4x4.csv"))
    assert_close(br.solve(game).values[0] / (1 - 0.9), 0.2970640590471)
    with pytest.raises(ValueError, match="row 4: the game is not zero-sum"):
        br.load(sample("sgamesolver/general_sum_substochastic.csv"))


AWKWARD = ["=1+1", "'=A1", "@x", "-1", "+1", "NA", "01", "<r>&</r>", "$x$", 'a "b", c', "é\nж"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", "frame"])
@pytest.mark.parametrize("successors", [None, 3])
@pytest.mark.parametrize(
    "states", [None, ["NA", "01", "1", "a b"], ["delta", "(0,1)", "=A1", "a: 1"], list("aAbB")]
)
def test_save_then_load_is_the_same_game(suffix, successors, states, tmp_path):
    game = masked(random(actions=(len(AWKWARD), 2), successors=successors))
    game = game.replace(names=br.Names(states, AWKWARD))
    source = br.to_table(game) if suffix == "frame" else tmp_path / f"game{suffix}"
    if suffix != "frame":
        br.save(game, source)
    assert br.load(source).discount == 0.9
    assert_describes(br.load(source), described(game))


def test_float32_is_written_as_it_was_typed(float32, tmp_path):
    game = random()
    br.save(game, tmp_path / "game.csv")
    assert cells((tmp_path / "game.csv").read_text("utf-8-sig"))[1][3] == "0.9"
    assert_close(br.load(tmp_path / "game.csv"), game, 0)


def test_names_are_not_written_as_formulas(tmp_path):
    names = br.Names(["=A1", "@b", "+c", "-d"], ["=1+1", "-2+3", "http://a"])
    game = random(successors=1).replace(names=names)
    for suffix in ".csv", ".xlsx":
        br.save(game, tmp_path / f"game{suffix}")
    rows = cells((tmp_path / "game.csv").read_text("utf-8-sig"))
    assert not [x for row in rows for x in row[:3] + row[5:] if x.startswith(tuple("=+-@"))]
    sheet = openpyxl.load_workbook(tmp_path / "game.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    assert sheet["B3"].value == "=1+1"


def test_the_table_is_what_sgamesolver_expects():
    def step(state, a, b):
        return b, {"here": 0.25, None: 0.75} if b else state

    game = br.games.from_function(step, start="here", actions=(["a"], [0, 2]), discount=0.5)
    assert br.to_table(game).to_csv(index=False).splitlines() == [
        "state,a_row,a_column,u_row,u_column,to_state",
        "delta,,,0.5,0.5,",
        "here,a,0,0.0,0.0,here",
        'here,a,2,2.0,-2.0,"here: 0.25, finished: 0.75"',
        "finished,a,0,0.0,0.0,finished",
        "finished,a,2,0.0,0.0,finished",
    ]
