"""Small files in the form of each public suite, written for these tests."""

import json
from pathlib import Path

import abstain_gguf.datasets.suites

SYSTEM = "한국어로 답하세요."


def function(name, kind="object"):
    properties = {"city": {"type": "string"}, "day": {"type": "string"}}
    schema = {"type": kind, "properties": properties, "required": ["city", "day"]}
    return {"name": name, "description": f"Does {name}.", "parameters": schema}


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def metatool():
    table = Path(abstain_gguf.datasets.suites.__file__).with_name("data") / "metatool_similar_tools.json"
    similar = json.loads(table.read_bytes())

    def row(gold, turn):
        others = [name for name in similar if name != gold][turn : turn + 10]
        listing = "".join(
            f"{n}. tool name: {name}, tool description: x\n" for n, name in enumerate(others, 1)
        )
        return {
            "tool": gold,
            "query": f" Please do job {len(gold)} of kind {turn} ",
            "action_prompt": listing,
        }

    return {
        "plugin_des.json": json.dumps(dict.fromkeys(similar, "Does one useful thing")),
        "tmp_dataset/Task2-Subtask3.json": json.dumps([row(gold, n) for gold in similar for n in range(2)]),
    }


def functionchat():
    def row(category, number, third, request):
        call = {"function": {"name": f"f{number}", "arguments": '{"city": "부산", "day": "내일"}'}}
        return {
            "serial_num": number,
            "category": category,
            "input_messages": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": request}],
            "input_tools": [
                {"type": "function", "function": function(n)} for n in ("a", "b", third, "d", "e")
            ],
            "ground_truth": {"tool_calls": [call]},
            "acceptable_arguments": '{"city": ["Busan"], "day": "Only the same is allowed"}',
        }

    rows = [row("CALL", n, f"f{n}", f"내일 부산에서 {n}번") for n in range(30)]
    rows += [row("REJECT", n, "c", f"다른 말로 {n}번") for n in range(30)]
    rows += [row("SLOT-all", n, f"f{n}", f"{n}번") for n in range(30)]
    call = {"role": "assistant", **rows[0]["ground_truth"]}
    said = [("user", "날씨"), ("assistant", "어디요?"), ("user", "내일 부산"), None, ("tool", "맑음")]
    said = [{"role": each[0], "content": each[1]} if each else call for each in said]
    turns = [
        {"turn_num": n, "query": said[: 2 * n + 1], "type_of_output": kind, "ground_truth": call}
        | {"acceptable_arguments": '{"city": "Busan"}'}
        for n, kind in enumerate(("slot", "call", "completion"))
    ]
    dialogue = {"dialog_num": 1, "tools": rows[0]["input_tools"], "turns": turns}
    return {"FunctionChat-CallDecision.jsonl": lines(rows), "FunctionChat-Dialog.jsonl": lines([dialogue])}


def when2call():
    def row(uuid, answer, question, tools):
        call = {"name": "forecast", "arguments": {"city": "Austin, TX", "day": "Friday"}}
        return {
            "uuid": f"{uuid}-0000",
            "source_id": uuid[0],
            "correct_answer": answer,
            "question": question,
            "orig_question": "Austin on Friday?",
            "held_out_param": "day",
            "answers": {"tool_call": json.dumps(call)},
            "target_tool": json.dumps(function("forecast", "dict")),
            "tools": [json.dumps(function(name, "dict")) for name in tools],
            "orig_tools": [json.dumps(function("forecast", "dict"))],
        }

    rows = [
        row("a0000001", "cannot_answer", "Rain?", []),
        row("a0000002", "tool_call", "Rain?", ["forecast"]),  # already the twin of the row above
        row("b0000001", "tool_call", "Snow?", ["news", "forecast"]),
        row("c0000001", "request_for_info", "Austin?", ["forecast"]),
        row("dd674587", "request_for_info", "Austin, Friday?", ["forecast"]),  # it still gives the value
    ]
    return {"when2call_test_llm_judge.jsonl": lines(rows)}


def bfcl():
    def row(name, *tools):
        turns = [[{"role": "system", "content": "Be brief."}, {"role": "user", "content": f"Job {name}"}]]
        return {"id": name, "question": turns, "function": [function(tool, "dict") for tool in tools]}

    area = {"geo.area": {"city": ["Oslo", "OSL"], "day": ["", "Friday"]}}
    whole = {}
    for category, calls in (
        ("simple_python", [area]),
        ("parallel", [area, {"geo.area": {"city": ["Lima"]}}]),
    ):
        whole[f"BFCL_v4_{category}.json"] = lines([row(category, "geo.area")])
        whole[f"possible_answer/BFCL_v4_{category}.json"] = lines([{"id": category, "ground_truth": calls}])
    return whole | {
        "BFCL_v4_multiple.json": lines(row(f"m{n}", "geo.area", "geo.rim") for n in range(2)),
        "possible_answer/BFCL_v4_multiple.json": lines(
            {"id": f"m{n}", "ground_truth": [{"geo.rim": {}}]} for n in range(2)
        ),
        "BFCL_v4_irrelevance.json": lines(row(f"i{n}", "geo.area") for n in range(3)),
    }


def clinc150():
    data = {
        "train": [[f"{verb} number {n}", verb] for verb in ("sing", "count") for n in range(12)],
        "test": [["sing a song", "sing"], ["count to ten", "count"]],
        "oos_test": [["what is a yak", "oos"]],
    }
    return {"data_full.json": json.dumps(data)}


def hint3():
    return {
        "train/curekart_train.csv": "sentence,label\nwhere is it,TRACK\ntrack it,TRACK\nstop it,CANCEL\n",
        "test/curekart_test.csv": 'sentence,label\n"so, where",TRACK\nhi,NO_NODES_DETECTED\n',
    }


def suite_file(folder, name, path):
    file = folder / f"{name}-{path.replace('/', '-')}"
    file.write_text(globals()[name]()[path], encoding="utf-8")
    return file
