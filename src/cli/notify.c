#include "cli/notify.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

void notify_ready(void)
{
    const struct text name = text_of(getenv("NOTIFY_SOCKET")), message = TEXT("READY=1");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (name.size == 0 || name.size > sizeof address.sun_path || !strchr("/@", name.data[0]))
        return;
    memcpy(address.sun_path, name.data, name.size);
    if (name.data[0] == '@')
        address.sun_path[0] = '\0';
    /* A manager that hears nothing reports that itself. */
    CLEANUP(fd_close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        (void)sendto(fd, message.data, message.size, MSG_NOSIGNAL, (struct sockaddr *)&address,
                     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name.size));
}
