// Passes text to a launcher, which reads its ranks' pipes a page at a time and mixes the pages.
#pragma once

#include <string_view>

namespace pm {

// The first lines that a pipe takes in one piece, or else the first line.
std::string_view first_line_piece(std::string_view text);

// Waits until the reader would get `bytes` more within the same page as what the pipe holds. False
// if it takes too long, or if this is no pipe.
bool await_room_in_page(int fd, std::size_t bytes);

}  // namespace pm
