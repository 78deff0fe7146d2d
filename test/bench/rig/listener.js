// For each change to the value `sent`, prints the nanoseconds since the time that it holds. listener.py does the same.
import { connect } from 'coslate';

const { COSLATE_URL: url, COSLATE_WORKSPACE: workspace, COSLATE_TOKEN: token } = process.env;
const me = await connect({ url, workspace, token });
me.shared.value('sent').subscribe((sent) => console.log(`${process.hrtime.bigint() - BigInt(sent)}`));
console.log('ready');
process.stdin.on('end', () => me.close()).resume();
