"""Scores human dev requests as typed, and as whisper-tiny transcribes a Piper voice that reads them.

Needs the `bench` extra, and downloads both models once. DATA is the output of `rowtalk data built-in`.
Transcripts are cached in DATA, in lower case and without punctuation.
"""

import argparse
import json
import random
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from rowtalk.runtime import Assistant
from rowtalk.runtime.dialogs import read_dialogs
from rowtalk.runtime.evaluation.checks import grade_turn

UTTERANCE_COUNT = 200
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER = "openai/whisper-tiny"
SAMPLE_RATE = 16_000


def transcribe_texts(texts, cache_directory):
    import ctranslate2
    from huggingface_hub import hf_hub_download
    from piper_tts import PiperVoice
    from transformers import WhisperProcessor

    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", VOICE + suffix) for suffix in ("", ".json")))
    if not (whisper_directory := cache_directory / "whisper-tiny").exists():
        ctranslate2.converters.TransformersConverter(WHISPER).convert(str(whisper_directory), quantization="int8")
    whisper, processor = ctranslate2.models.Whisper(str(whisper_directory)), WhisperProcessor.from_pretrained(WHISPER)
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    for text in texts:
        audio = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
        sample_count = len(audio) * SAMPLE_RATE // voice.config.sample_rate
        audio = np.fft.irfft(np.fft.rfft(audio), sample_count) * (sample_count / len(audio))
        features = processor(audio, sampling_rate=SAMPLE_RATE, return_tensors="np").input_features
        (result,) = whisper.generate(ctranslate2.StorageView.from_array(features), [prompt], beam_size=1, max_length=96)
        transcript = processor.decode(result.sequences_ids[0], skip_special_tokens=True)
        yield re.sub(r"[.,?!]+(?=\s|$)", "", transcript).strip().lower()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", metavar="DATA", type=Path)
    data_directory = parser.parse_args().data_directory
    dialogs = [one for one in read_dialogs(data_directory / "eval/human/in_scope.jsonl") if one.turns[0].checked]
    dialogs = random.Random(0).sample(dialogs, UTTERANCE_COUNT)
    cache_path = data_directory / "transcripts.json"
    transcripts = json.loads(cache_path.read_text()) if cache_path.exists() else {}
    if missing := [dialog.turns[0].user for dialog in dialogs if dialog.turns[0].user not in transcripts]:
        transcripts |= zip(missing, transcribe_texts(missing, data_directory), strict=True)
        cache_path.write_text(json.dumps(transcripts))
    grades = {"typed": Counter(), "transcribed": Counter()}
    with Assistant.open() as assistant:
        for dialog in dialogs:
            turn = dialog.turns[0]
            for form, text in (("typed", turn.user), ("transcribed", transcripts[turn.user])):
                with closing(
                    assistant.scratch_session(kb=dialog.kb, now=dialog.now, defaults=dialog.defaults)
                ) as session:
                    grades[form][grade_turn(turn, session.reply(text, position=turn.position)).grade] += 1
    for form, counts in grades.items():
        print(
            f"{form}: " + ", ".join(f"{grade} {count / UTTERANCE_COUNT:.1%}" for grade, count in counts.most_common())
        )


if __name__ == "__main__":
    main()
