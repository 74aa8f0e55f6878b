/* Linked into the static Linux binary only. Cargo does not watch this file, so touch main.rs after an edit.
 *
 * To look up a host name, glibc loads the plug-ins that /etc/nsswitch.conf lists. A static program aborts on a plug-in
 * that was built for another release of glibc, so this one keeps to the two sources that are built in. */

#include <nss.h>

__attribute__((constructor)) static void use_hosts_file_and_dns(void) {
    __nss_configure_lookup("hosts", "files dns");
}
