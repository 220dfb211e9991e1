// What pm itself would have said of a name, for a saved result that leaves it out. Without this, a
// merge would add up ratios, and count a socket once for each of its ranks.
#pragma once

#include "model/result.h"

namespace pm {

// By a default metric's name, or by the unit of a rate or share.
bool cannot_add_up(const Definition& definition);
// Empty unless it is a default metric whose operands the header has.
std::string default_formula(const std::string& name, const Header& header);

// Whether the name is that of a common event which is counted for tasks, never for whole sockets.
bool is_task_event(const std::string& name);
// `only_sockets` if it has values for sockets, though the result is not split by them.
Scope default_scope(const Definition& definition, TargetKind target, bool only_sockets);

}  // namespace pm
