#include "io/spool.hpp"

#include <arrow/io/file.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/status.hpp"
#include "core/text.hpp"

namespace headrace {

Spool::Spool() {
  char const* chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  auto name = folder_ + "/headrace-XXXXXX";
  auto const descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) check_write(arrow::Status::IOError(std::generic_category().message(errno)));
  unlink(name.c_str());
  output_ = unwrap(arrow::io::FileOutputStream::Open(descriptor));
}

arrow::io::OutputStream& Spool::output() const { return *output_; }

std::string Spool::path() const {
  return "/proc/self/fd/" + std::to_string(output_->file_descriptor());
}

void Spool::check_write(arrow::Status const& status) const {
  if (status.ok()) return;
  throw Error{text("a temporary file in ", folder_, " cannot be written (",
                   status.ToStringWithoutContextLines(), "); set TMPDIR to a folder with room")};
}

}  // namespace headrace
