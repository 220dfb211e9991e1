% PM, PAPI  Count what the machine does while your code runs.
%
%   The two names are one function. It counts all threads, those of BLAS too.
%
%   N = pm('num')
%       The number of hardware counters; 0 where none can be used.
%   pm('start', EVENT, ...)
%       Starts counting events, such as 'PAPI_TOT_INS', 'flops.dp' or
%       'page-faults'. In a shell, "pm-list events" lists them.
%   [V, ...] = pm('read')
%       The values, in the order of 'start'. The counters go on as they are.
%   [V, ...] = pm('accum', V, ...)
%       The values added to the inputs. The counters go on from zero.
%   [V, ...] = pm('stop')
%       The values. It stops the counters, and also resets the rate calls.
%
%   With one output, the values come as a row vector. Times are in seconds.
%
%   [INSTRUCTIONS, PER_CYCLE] = pm('ipc')
%   [INSTRUCTIONS, MFLIPS] = pm('flips')
%   [OPERATIONS, MFLOPS] = pm('flops')
%       The first call starts counting. Later ones give the total since the
%       first call, and the rate since the last. 'flips' counts what this CPU
%       takes for a floating-point instruction; in 'flops', a fused
%       multiply-add is two operations. Call 'stop' between different kinds.
%
%   Misuse raises the error pm:usage, and an event that cannot be counted
%   here raises pm:unavailable. Estimates come with the warning pm:estimated.
%   "clear pm" frees the counters.
%
%   Example:
%       pm('start', 'task-clock', 'page-faults');
%       A = rand(500) * rand(500);
%       [seconds, faults] = pm('stop')
