/* The readiness message of sd_notify(3), which is not worth a dependency on libsystemd. */
#pragma once

/* Tells the service manager, if one is listening, that the mount is ready. */
void notify_ready(void);
