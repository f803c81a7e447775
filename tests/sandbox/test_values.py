"""The host packs wasmtime's values itself and by position, so layouts and types must be as it expects."""

import ctypes

import pytest
from wasmtime import _ffi

from memcastle.model.contract import Request, SourceError
from memcastle.sandbox.child import values
from memcastle.sandbox.grants import Budget, Grants
from memcastle.sandbox.runner import Sandbox
from support.home import Listener, fails
from support.wat import code_of

# Its loader runs `echo hello`, and fails with the first text of the output.
ECHOING = r"""(component
  (import "memcastle:mining/process@1.0.0" (instance $process
    (type $k (enum "denied" "not-found" "too-large" "not-text" "unreachable" "rate-limited" "failed"))
    (export "kind" (type $kind (eq $k)))
    (type $e (record (field "kind" $kind) (field "message" string) (field "seconds" u32) (field "extra" string)))
    (export "error" (type $error (eq $e)))
    (type $c (record
      (field "program" string) (field "args" (list string)) (field "stdin" (option string)) (field "extra" string)))
    (export "command" (type $command (eq $c)))
    (type $o (record (field "status" s32) (field "stdout" string) (field "stderr" string) (field "extra" string)))
    (export "output" (type $output (eq $o)))
    (export "run" (func (param "command" $command) (result (result $output (error $error)))))))
  (core module $Heap
    (memory (export "memory") 1)
    (global $top (mut i32) (i32.const 4096))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
      (global.set $top (i32.add (global.get $top) (i32.const 1024))) (global.get $top))
    (data (i32.const 16) "echohello") (data (i32.const 32) "\14\00\00\00\05\00\00\00"))
  (core instance $heap (instantiate $Heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))
  (core func $run (canon lower (func $process "run") (memory $memory) (realloc $realloc)))
  (core module $Main
    (import "host" "memory" (memory 1))
    (import "host" "run" (func $run (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)))
    (func (export "load") (param i32 i32) (result i32)
      (call $run (i32.const 16) (i32.const 4) (i32.const 32) (i32.const 1)
        (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 256))
      (i32.store (i32.const 512) (i32.const 1))
      (i64.store (i32.const 516) (i64.load (i32.const 264)))
      (i32.const 512)))
  (core instance $main (instantiate $Main
    (with "host" (instance (export "memory" (memory $memory)) (export "run" (func $run))))))
  (func $load (param "files" (list (tuple string string))) (result (option string))
    (canon lift (core func $main "load") (memory $memory) (realloc $realloc)))
  (instance $loader (export "load" (func $load)))
  (export "memcastle:python/loader" (instance $loader)))"""


def test_the_sizes_are_wasmtimes():
    assert values.VALUE.size == ctypes.sizeof(_ffi.wasmtime_component_val_t)
    assert values._FIELD.size == ctypes.sizeof(_ffi.wasmtime_component_valrecord_entry_t)


@pytest.mark.parametrize(
    "kind",
    ["BOOL", "U16", "S32", "U32", "U64", "STRING", "LIST", "RECORD", "TUPLE", "VARIANT", "ENUM", "OPTION", "RESULT"],
)
def test_the_kinds_are_wasmtimes(kind):
    assert getattr(values, f"_{kind}") == getattr(_ffi, f"WASMTIME_COMPONENT_{kind}").value


def start(folder, wat):
    code = code_of(folder, wat, python={})
    with Sandbox("odd", code, Grants(programs=("echo",)), Budget(64, 60, 1), folder / "cache", Listener()) as sandbox:
        sandbox.identify(Request(None, [], {}, "machine", None))


def test_an_import_with_the_contracts_types_is_served(tmp_path):
    with pytest.raises(SourceError) as caught:
        start(tmp_path, ECHOING)
    assert caught.value.message == "hello\n"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"stdout" string) (field "stderr"', '"stderr" string) (field "stdout"'),
        ('"status" s32', '"status" bool'),
        ('"args" (list string)', '"args" string'),
    ],
)
def test_an_import_with_other_types_is_refused(tmp_path, right, wrong):
    with fails("source::incompatible"):
        start(tmp_path, ECHOING.replace(right, wrong))
