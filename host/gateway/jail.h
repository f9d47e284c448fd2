/* host/gateway/jail.h - what the gateway may still touch, should a box or a server take it over. */
#pragma once

/* Call before any thread starts, and after the engine has. Dies on failure. */
void gateway_jail(void);
