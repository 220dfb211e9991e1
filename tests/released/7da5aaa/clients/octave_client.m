% Uses every subfunction of the MEX function, under both of its names.
for name = {'pm', 'PAPI'}
  call = str2func(name{1});
  counters = call('num');
  assert(counters >= 0);

  call('start', 'task-clock', 'page-faults');
  % An array of 64 MiB is always fresh memory.
  pages = ones(2 ^ 23, 1);
  [seconds, faults] = call('read');
  assert(seconds > 0 && faults > 0);
  [more_seconds, more_faults] = call('accum', 1000, 1e9);
  assert(more_seconds >= 1000 + seconds && more_faults >= 1e9 + faults);
  values = call('stop');
  assert(isequal(size(values), [1, 2]));
  clear('pages');

  identifier = '';
  try
    call('start', 'no-such-event');
  catch failure;
    identifier = failure.identifier;
  end
  assert(identifier, 'pm:usage');

  for rate = {'ipc', 'flips', 'flops'}
    try
      [total, since_last] = call(rate{1});
    catch failure;
      assert(failure.identifier, 'pm:unavailable');
      continue;
    end
    assert(counters > 0 && total == 0 && since_last == 0);
    call('stop');
  end
end
