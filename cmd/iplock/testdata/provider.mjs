// An OpenID provider that takes any password. A login's name is its group.
import Provider from 'oidc-provider';

const { ISSUER, CALLBACK } = process.env;
const provider = new Provider(ISSUER, {
  clients: [{ client_id: 'console', client_secret: 'console-secret', redirect_uris: [CALLBACK] }],
  claims: { profile: ['name', 'groups'], email: ['email'] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, name: `Member of ${sub}`, email: `${sub}@example.org`, groups: sub === 'nothing' ? [] : [sub] }),
  }),
});
// Its pages would fetch a font from elsewhere.
provider.use(async (ctx, next) => {
  await next();
  if (typeof ctx.body === 'string') ctx.body = ctx.body.replace(/@import url\(.*?\);/g, '');
});
provider.listen(new URL(ISSUER).port, '127.0.0.1');
