import { render } from 'preact';
import { App } from './frame/App';
import { applyTheme } from './theme';

applyTheme();
render(<App />, document.body);
