/* netstack/udp_control.c - the ancillary data of ip(7) and ipv6(7). */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <string.h>

#include "netstack/control.h"
#include "netstack/udp.h"

/* It needs <time.h> first. */
#include <linux/errqueue.h>

static int apply_source(struct datagram *datagram, struct in6_addr source, int interface)
{
	if (interface && !interface_by_index(interface))
		return -ENODEV;
	if (ip_is_any(&source))
		return 0;
	if (ip_is_v4(&source) != ip_is_v4(&datagram->to.address))
		return -EINVAL;
	if (!route_is_local(&source))
		return ip_is_v4(&source) ? -ENETUNREACH : -EINVAL;
	datagram->from.address = source;
	return 0;
}

static int apply_byte(uint8_t *place, const struct cmsghdr *entry)
{
	int number = 0;

	if (entry->cmsg_len != CMSG_LEN(sizeof(number)) && entry->cmsg_len != CMSG_LEN(1))
		return -EINVAL;
	memcpy(&number, CMSG_DATA(entry), entry->cmsg_len - CMSG_LEN(0));
	if (number < -1 || number > UINT8_MAX)
		return -EINVAL;
	if (number >= 0)
		*place = number;
	return 0;
}

static int apply_v4(struct datagram *datagram, const struct cmsghdr *entry)
{
	struct in_pktinfo info;

	if (entry->cmsg_type == IP_TTL || entry->cmsg_type == IP_TOS)
		return apply_byte(entry->cmsg_type == IP_TTL ? &datagram->hops : &datagram->class,
				  entry);
	if (entry->cmsg_type != IP_PKTINFO || entry->cmsg_len != CMSG_LEN(sizeof(info)))
		return -EINVAL;
	memcpy(&info, CMSG_DATA(entry), sizeof(info));
	return apply_source(datagram, ip_from_v4(ntohl(info.ipi_spec_dst.s_addr)),
			    info.ipi_ifindex);
}

static int apply_v6(struct datagram *datagram, const struct cmsghdr *entry)
{
	struct in6_pktinfo info;

	if (entry->cmsg_type == IPV6_HOPLIMIT)
		return apply_byte(&datagram->hops, entry);
	if (entry->cmsg_type == IPV6_TCLASS)
		return apply_byte(&datagram->class, entry);
	if (entry->cmsg_type != IPV6_PKTINFO || entry->cmsg_len < CMSG_LEN(sizeof(info)))
		return -EINVAL;
	memcpy(&info, CMSG_DATA(entry), sizeof(info));
	return apply_source(datagram, info.ipi6_addr, (int)info.ipi6_ifindex);
}

int udp_control_apply(const struct socket_message *message, struct datagram *datagram)
{
	int err = 0;

	for (const struct cmsghdr *entry = NULL; !err && (entry = control_next(message, entry));) {
		if (entry->cmsg_level == SOL_IP && ip_is_v4(&datagram->to.address))
			err = apply_v4(datagram, entry);
		else if (entry->cmsg_level == SOL_IPV6)
			err = apply_v6(datagram, entry);
		else if (entry->cmsg_level == IPPROTO_UDP) /* segmentation */
			err = -EINVAL;
	}
	return err;
}

void udp_control_describe(const struct inet_socket *self, const struct datagram *datagram,
			  struct socket_message *message)
{
	const struct in6_addr *to = &datagram->to.address;
	const int *wants = self->settings, interface = route_interface(to)->index;
	const int hops = datagram->hops, class = datagram->class;

	if (wants[SETTING_REPORT_DESTINATION_V6])
		control_add(message, SOL_IPV6, IPV6_PKTINFO,
			    &(struct in6_pktinfo){ *to, interface }, sizeof(struct in6_pktinfo));
	if (!ip_is_v4(to)) {
		if (wants[SETTING_REPORT_HOPS_V6])
			control_add(message, SOL_IPV6, IPV6_HOPLIMIT, &hops, sizeof(hops));
		if (wants[SETTING_REPORT_CLASS])
			control_add(message, SOL_IPV6, IPV6_TCLASS, &class, sizeof(class));
		return;
	}
	if (wants[SETTING_REPORT_DESTINATION]) {
		struct in6_addr own = route_is_local(to) ? *to : route_source(to);
		struct in_pktinfo info = { interface, { own.s6_addr32[3] }, { to->s6_addr32[3] } };

		control_add(message, SOL_IP, IP_PKTINFO, &info, sizeof(info));
	}
	if (wants[SETTING_REPORT_HOPS])
		control_add(message, SOL_IP, IP_TTL, &hops, sizeof(hops));
	if (wants[SETTING_REPORT_TOS])
		control_add(message, SOL_IP, IP_TOS, &datagram->class, 1);
}

void udp_control_describe_error(const struct inet_socket *self, const struct datagram *datagram,
				struct socket_message *message)
{
	bool v4 = ip_is_v4(&datagram->to.address), v4_socket = self->socket.family == AF_INET;
	struct socket_address offender;
	struct {
		struct sock_extended_err error;
		struct sockaddr_in6 offender;
	} report = { .error = {
			     .ee_errno = ECONNREFUSED,
			     .ee_origin = v4 ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6,
			     .ee_type = v4 ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH,
			     .ee_code = v4 ? ICMP_PORT_UNREACH : ICMP6_DST_UNREACH_NOPORT,
		     } };

	inet_export(self, &(struct endpoint){ .address = datagram->to.address }, &offender);
	memcpy(&report.offender, &offender.storage, offender.length);
	control_add(message, v4_socket ? SOL_IP : SOL_IPV6, v4_socket ? IP_RECVERR : IPV6_RECVERR,
		    &report, sizeof(report.error) + offender.length);
}
