import { isIPv6, SocketAddress } from 'node:net';

const MAPPED_IPV4 = /^::ffff:(\d+\.\d+\.\d+\.\d+)$/;

/** What an address is counted as: IPv4 by itself, and IPv6 by its /64, which one customer holds. */
export function networkOf(address: string): string {
  if (!isIPv6(address)) {
    return address;
  }
  const canonical = new SocketAddress({ address: address.replace(/%.*/, ''), family: 'ipv6' }).address;
  return MAPPED_IPV4.exec(canonical)?.[1] ?? groupsOf(canonical).slice(0, 4).join(':');
}

function groupsOf(address: string): string[] {
  const [head = [], tail = []] = address.split('::').map((part) => part.split(':').filter(Boolean));
  const zeros = Array<string>(8 - head.length - tail.length).fill('0');
  return [...head, ...zeros, ...tail];
}
