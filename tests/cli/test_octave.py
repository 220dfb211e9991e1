"""The MEX function, installed, in the real Octave."""
import shutil

import pytest

from support.bindings import quotes_example
from support.stat import needs_perf
from support.tools import BUILD, ROOT, run

OCTAVE = shutil.which("octave-cli")
pytestmark = [needs_perf, pytest.mark.skipif(not OCTAVE or not (BUILD / "lib/octave/pm.mex").exists(),
                                             reason="needs Octave, and a build with octave-dev and no sanitizer")]
PRELUDE = """
function fails(id, words, outputs, varargin)
  try
    values = cell(1, outputs);
    [values{:}] = pm(varargin{:});
  catch failure
    assert(strcmp(failure.identifier, id) && !isempty(strfind(failure.message, words)), "%s", failure.message);
    return;
  end
  error("no error for %s", words);
end
"""


@pytest.fixture(scope="module")
def octave(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("octave")
    assert run("cmake", "--install", BUILD / "libcore", "--prefix", prefix).returncode == 0

    def evaluate(code):
        process = run(OCTAVE, "--norc", "--no-history", "--path", next(prefix.glob("**/pm.mex")).parent,
                      "--eval", PRELUDE + code)
        assert process.returncode == 0, process.stderr
        return process.stdout
    return evaluate


def test_the_example_and_the_help(octave):
    example = ROOT / "examples/matrix_product.m"
    printed = octave(f"source('{example}'); disp(get_help_text('pm')); disp(get_help_text('PAPI'));")
    assert "s of CPU time" in printed and ("MFLOP/s" in printed or "cannot count flops" in printed)
    assert printed.count("pm('accum', V, ...)") == 2
    assert quotes_example("reference/octave.md", "matlab", example)


def test_only_accum_zeroes_the_counters(octave):
    octave("""
        PAPI('stop');
        pm('start', 'task-clock', 'page-faults');
        do [time, faults] = PAPI('read'); until time > 0.2
        again = pm('read');
        assert(size(again), [1 2]);
        assert(again >= [time faults]);
        [more_time, more_faults] = pm('accum', 100, int32(1e6));
        assert([more_time more_faults] >= again + [100 1e6]);
        assert(pm('accum', [5 7]) >= [5 7]);
        [rest, ~] = pm('stop');
        assert(rest < time);
        """)


@pytest.mark.timing
def test_the_work_of_other_threads_is_counted(octave):
    """FFTW's threads stand in for those of BLAS, which Debian's reference BLAS does not have."""
    own, counted, whole = map(float, octave("""
        fftw('threads', 4);
        A = rand(512);
        fft2(A);
        own = @() sscanf(fileread(sprintf('/proc/self/task/%d/schedstat', getpid())), '%f', 1) / 1e9;
        before = [own() cputime()];
        pm('start', 'task-clock');
        while cputime() < before(2) + 0.5, fft2(A); end
        printf('%f ', own() - before(1), pm('stop'), cputime() - before(2));
        """).split())
    assert own < 0.9 * whole and counted > (own + whole) / 2


def test_misuse_raises_errors_and_leaves_the_counters_running(octave):
    octave("""
        fails('pm:usage', 'subfunction', 0);
        fails('pm:usage', 'subfunction', 0, 42);
        fails('pm:usage', 'did you mean start', 0, 'strat');
        fails('pm:usage', 'call ''start'' first', 1, 'read');
        fails('pm:usage', 'call ''start'' first', 1, 'stop');
        fails('pm:usage', 'names of events', 0, 'start');
        fails('pm:usage', 'did you mean page-faults', 0, 'start', 'page-fault');
        fails('pm:usage', '%s%n', 0, 'start', '%s%n');
        for odd = {[], struct(), {1}, 1i, @sin, sparse(1), ['ab'; 'cd']}
          fails('pm:usage', 'name', 0, 'start', odd{1});
        end
        if pm('num') == 0
          fails('pm:unavailable', 'cannot count PAPI_TOT_INS', 0, 'start', 'page-faults', 'PAPI_TOT_INS');
          for rate = {'ipc', 'flips', 'flops'}, fails('pm:unavailable', 'cannot count', 2, rate{1}); end
        end
        fails('pm:usage', 'would not match', 0, 'start', 'OS', 'page-faults');
        pm('start', 'SCHED');
        pause(0.3);
        pm('stop');
        pm('start', {'page-faults'});
        fails('pm:usage', 'call ''stop'' first', 0, 'start', 'task-clock');
        fails('pm:usage', 'call ''stop'' first', 0, 'ipc');
        fails('pm:usage', '1 output', 2, 'stop');
        fails('pm:usage', 'a number for each', 1, 'accum', 1, 2);
        assert(pm('stop') >= 0);
        """)


def test_clear_frees_the_counters(octave):
    rounds = "".join(f"""
        {name}('start', 'page-faults');
        printf('%d ', numel(readdir('/proc/self/fd')));
        clear {cleared};
        printf('%d ', numel(readdir('/proc/self/fd')));
        """ for name, cleared in [("pm", "pm"), ("PAPI", "PAPI"), ("PAPI", "all"), ("pm", "functions")])
    # Octave then exits with counters running.
    printed = octave(rounds + "pm('start', 'page-faults');")
    counts = list(map(int, printed.split()))
    assert len(set(counts[1::2])) == 1 and min(counts[::2]) > counts[1]
