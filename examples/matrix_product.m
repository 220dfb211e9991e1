% Counts the CPU time and page faults of a matrix product, and its FLOP/s where the CPU can.
A = rand(300);

pm('start', 'task-clock', 'page-faults');
B = A * A;
[seconds, faults] = pm('stop');
fprintf('%.6f s of CPU time, %d page faults\n', seconds, faults);

try
  pm('flops');
  B = A * A;
  [operations, mflops] = pm('flops');
  fprintf('%d operations at %.0f MFLOP/s\n', operations, mflops);
catch failure;
  disp(failure.message);
end
pm('stop');
