#include <cstring>

#include "bindings.hpp"
#include "headrace/error.hpp"

namespace headrace::python {
namespace {

void raise(char const* type, std::exception const& error) {
  // A message may quote a damaged file, which need not be UTF-8.
  auto const message = nb::steal(PyUnicode_DecodeUTF8(
      error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "backslashreplace"));
  PyErr_SetObject(nb::module_::import_("headrace._errors").attr(type).ptr(), message.ptr());
}

}  // namespace

void bind_errors(nb::module_ const& /*module*/) {
  nb::register_exception_translator([](std::exception_ptr const& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (DataError const& error) {
      raise("DataError", error);
    } catch (UsageError const& error) {
      raise("UsageError", error);
    } catch (DeviceError const& error) {
      raise("DeviceError", error);
    } catch (OutOfMemoryError const& error) {
      raise("OutOfMemoryError", error);
    } catch (SpillError const& error) {
      raise("SpillError", error);
    } catch (std::bad_alloc const& error) {
      raise("OutOfMemoryError", error);
    } catch (Error const& error) {
      raise("Error", error);
    }
  });
}

}  // namespace headrace::python
