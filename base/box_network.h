/* base/box_network.h - the addresses that every box has, in host order.
 * They come from 192.0.0.0/29, which RFC 7335 sets aside for use within one machine, so they hide
 * no address that a policy could want to allow. */
#pragma once

#define BOX_NETWORK	   0xc0000000U
#define BOX_NETWORK_PREFIX 29
#define BOX_ROUTER	   0xc0000001U /* also the name server */
#define BOX_ADDRESS	   0xc0000002U

#define BOX_HOST_NAME "turret"
